#include "jumar/op/securec.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

extern "C" {

errno_t memset_s(void* to, size_t room, int value, size_t count) {
  if (to == nullptr) return EINVAL;
  std::memset(to, value, std::min(room, count));
  return room == 0 || count > room ? ERANGE : EOK;
}

errno_t memmove_s(void* to, size_t room, const void* from, size_t count) {
  if (to == nullptr || from == nullptr) return EINVAL;
  if (room == 0 || count > room) return ERANGE;
  std::memmove(to, from, count);
  return EOK;
}

errno_t memcpy_s(void* to, size_t room, const void* from, size_t count) { return memmove_s(to, room, from, count); }

errno_t strncpy_s(char* to, size_t room, const char* from, size_t count) {
  if (to == nullptr || from == nullptr) return EINVAL;
  const size_t length = strnlen(from, count);
  if (length >= room) return ERANGE;
  std::memmove(to, from, length);
  to[length] = '\0';
  return EOK;
}

errno_t strcpy_s(char* to, size_t room, const char* from) { return strncpy_s(to, room, from, room); }

int vsnprintf_s(char* to, size_t room, size_t count, const char* format, va_list values) {
  if (to == nullptr || room == 0) return -1;
  const size_t longest = std::min(room - 1, count);
  const int length = std::vsnprintf(to, longest + 1, format, values);
  return static_cast<size_t>(length) > longest ? -1 : length;
}

int snprintf_s(char* to, size_t room, size_t count, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int length = vsnprintf_s(to, room, count, format, values);
  va_end(values);
  return length;
}

int sprintf_s(char* to, size_t room, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int length = vsnprintf_s(to, room, room, format, values);
  va_end(values);
  return length;
}

}  // extern "C"
