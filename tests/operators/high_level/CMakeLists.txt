add_ops_compile_options(OP_NAME HighLevel OPTIONS --cce-auto-sync=off)
