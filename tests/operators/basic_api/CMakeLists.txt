add_ops_compile_options(OP_NAME BasicApi OPTIONS --cce-auto-sync=off)
