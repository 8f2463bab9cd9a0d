add_ops_compile_options(OP_NAME ColumnSum OPTIONS --cce-auto-sync=off -DWIDTH=64)
