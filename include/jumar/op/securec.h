/// The bounds-checked C functions that host code uses.
#pragma once

#include <cstdarg>
#include <cstddef>

using errno_t = int;
#define EOK 0
#define SECUREC_MEM_MAX_LEN 0x7fffffffUL

extern "C" {
errno_t memset_s(void* to, size_t room, int value, size_t count);
errno_t memcpy_s(void* to, size_t room, const void* from, size_t count);
errno_t memmove_s(void* to, size_t room, const void* from, size_t count);
errno_t strcpy_s(char* to, size_t room, const char* from);
errno_t strncpy_s(char* to, size_t room, const char* from, size_t count);
/// These give -1 if the text does not fit.
int vsnprintf_s(char* to, size_t room, size_t count, const char* format, va_list values);
int snprintf_s(char* to, size_t room, size_t count, const char* format, ...);
int sprintf_s(char* to, size_t room, const char* format, ...);
}
