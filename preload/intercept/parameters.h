/* Macros that expand a list of up to twelve (type, name) pairs into parameters, arguments or structure
 * fields. For example, given (void *, p), (size_t, n), PARAMETERS gives `void *p, size_t n` and ARGUMENTS
 * gives `p, n`. */
#pragma once

#define EACH_1(m, s, a) m a
#define EACH_2(m, s, a, ...) m a s() EACH_1(m, s, __VA_ARGS__)
#define EACH_3(m, s, a, ...) m a s() EACH_2(m, s, __VA_ARGS__)
#define EACH_4(m, s, a, ...) m a s() EACH_3(m, s, __VA_ARGS__)
#define EACH_5(m, s, a, ...) m a s() EACH_4(m, s, __VA_ARGS__)
#define EACH_6(m, s, a, ...) m a s() EACH_5(m, s, __VA_ARGS__)
#define EACH_7(m, s, a, ...) m a s() EACH_6(m, s, __VA_ARGS__)
#define EACH_8(m, s, a, ...) m a s() EACH_7(m, s, __VA_ARGS__)
#define EACH_9(m, s, a, ...) m a s() EACH_8(m, s, __VA_ARGS__)
#define EACH_10(m, s, a, ...) m a s() EACH_9(m, s, __VA_ARGS__)
#define EACH_11(m, s, a, ...) m a s() EACH_10(m, s, __VA_ARGS__)
#define EACH_12(m, s, a, ...) m a s() EACH_11(m, s, __VA_ARGS__)
#define THIRTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, chosen, ...) chosen
#define EACH(m, s, ...)                                                                                      \
    __VA_OPT__(THIRTEENTH(__VA_ARGS__, EACH_12, EACH_11, EACH_10, EACH_9, EACH_8, EACH_7, EACH_6, EACH_5,    \
                          EACH_4, EACH_3, EACH_2, EACH_1, )(m, s, __VA_ARGS__))

#define COMMA() ,
#define NOTHING()
#define FIRST(first, ...) first
#define AS_PARAMETER(type, name) type name
#define AS_UNUSED_PARAMETER(type, name) __attribute__((unused)) type name
#define AS_ARGUMENT(type, name) name
#define AS_FIELD(type, name) type name;

#define FIRST_OF(...) FIRST(__VA_ARGS__)
#define VOID_IF_NONE(...) FIRST_OF(__VA_OPT__(, ) void, )
#define PARAMETERS(...) VOID_IF_NONE(__VA_ARGS__) EACH(AS_PARAMETER, COMMA, __VA_ARGS__)
#define UNUSED_PARAMETERS(...) EACH(AS_UNUSED_PARAMETER, COMMA, __VA_ARGS__)
#define ARGUMENTS(...) EACH(AS_ARGUMENT, COMMA, __VA_ARGS__)
#define FIELDS(...) EACH(AS_FIELD, NOTHING, __VA_ARGS__)
