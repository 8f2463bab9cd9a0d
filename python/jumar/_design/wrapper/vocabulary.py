"""The calls that the check knows, by what they do to their arguments."""

CREATORS = {
    *(f"{name}{like}" for name in ("empty", "zeros", "ones", "full") for like in ("", "_like")),
    *("empty_strided", "tensor", "as_tensor", "arange", "linspace", "new_empty", "new_zeros", "new_ones", "new_full"),
}
REARRANGERS = {
    *("view", "reshape", "permute", "transpose", "t", "expand", "flatten", "unflatten", "squeeze", "unsqueeze"),
    *("narrow", "contiguous", "clone", "detach", "zero_", "index_select", "view_as", "reshape_as", "expand_as"),
    *("to", "type", "type_as", "float", "half", "bfloat16", "int", "long", "bool", "cpu", "npu"),
}
QUERIES = {
    *("size", "dim", "numel", "stride", "element_size", "is_contiguous", "is_floating_point", "item", "tolist"),
    *("shape", "ndim", "dtype", "device", "itemsize", "is_tensor", "finfo", "iinfo", "Size", "no_grad"),
}
CONTAINER_METHODS = {"append", "extend", "insert", "pop", "get", "setdefault", "items", "keys", "values", "index"}
TO_PLAIN = {"len", "int", "float", "bool", "str", "repr", "isinstance", "hasattr", "range", "type", "print"}
COMPUTING_BUILTINS = {"sum", "abs", "pow", "round", "divmod", "min", "max", "any", "all", "sorted"}
INDIRECT_BUILTINS = {"eval", "exec", "getattr", "__import__", "map", "filter", "globals", "vars", "compile"}
PLAIN_MODULES = ("math", "os", "sys", "pathlib", "tilelang", "typing", "torch.npu")
