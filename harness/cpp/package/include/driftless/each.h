/* DRIFTLESS_EACH(M, first, a, b) is M(first, a) M(first, b), for up to 64 names after the first. */
#ifndef DRIFTLESS_EACH_H
#define DRIFTLESS_EACH_H

/* clang-format off */
/* MSVC's traditional preprocessor passes __VA_ARGS__ on as one argument, unless it is scanned again. */
#define DRIFTLESS_SCAN(x) x
#define DRIFTLESS_FIRST(...) DRIFTLESS_SCAN(DRIFTLESS_FIRST_(__VA_ARGS__, ~))
#define DRIFTLESS_FIRST_(first, ...) first
#define DRIFTLESS_TEXT(x) DRIFTLESS_TEXT_(x)
#define DRIFTLESS_TEXT_(x) #x
#define DRIFTLESS_JOIN(a, b) DRIFTLESS_JOIN_(a, b)
#define DRIFTLESS_JOIN_(a, b) a##b

#define DRIFTLESS_EACH(M, ...) \
    DRIFTLESS_SCAN(DRIFTLESS_JOIN(DRIFTLESS_EACH_, DRIFTLESS_COUNT(__VA_ARGS__))(M, __VA_ARGS__))
#define DRIFTLESS_COUNT(...) DRIFTLESS_SCAN(DRIFTLESS_COUNT_(__VA_ARGS__, \
    64, 63, 62, 61, 60, 59, 58, 57, 56, 55, 54, 53, 52, 51, 50, 49, \
    48, 47, 46, 45, 44, 43, 42, 41, 40, 39, 38, 37, 36, 35, 34, 33, \
    32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, \
    16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, \
    0, ~))
#define DRIFTLESS_COUNT_( \
    _0, _1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, \
    _16, _17, _18, _19, _20, _21, _22, _23, _24, _25, _26, _27, _28, _29, _30, _31, \
    _32, _33, _34, _35, _36, _37, _38, _39, _40, _41, _42, _43, _44, _45, _46, _47, \
    _48, _49, _50, _51, _52, _53, _54, _55, _56, _57, _58, _59, _60, _61, _62, _63, \
    _64, count, ...) count

#define DRIFTLESS_EACH_0(M, f)
#define DRIFTLESS_EACH_1(M, f, x) M(f, x)
#define DRIFTLESS_EACH_2(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_1(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_3(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_2(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_4(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_3(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_5(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_4(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_6(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_5(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_7(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_6(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_8(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_7(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_9(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_8(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_10(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_9(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_11(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_10(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_12(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_11(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_13(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_12(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_14(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_13(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_15(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_14(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_16(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_15(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_17(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_16(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_18(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_17(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_19(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_18(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_20(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_19(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_21(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_20(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_22(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_21(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_23(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_22(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_24(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_23(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_25(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_24(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_26(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_25(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_27(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_26(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_28(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_27(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_29(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_28(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_30(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_29(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_31(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_30(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_32(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_31(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_33(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_32(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_34(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_33(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_35(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_34(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_36(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_35(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_37(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_36(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_38(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_37(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_39(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_38(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_40(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_39(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_41(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_40(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_42(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_41(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_43(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_42(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_44(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_43(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_45(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_44(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_46(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_45(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_47(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_46(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_48(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_47(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_49(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_48(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_50(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_49(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_51(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_50(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_52(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_51(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_53(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_52(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_54(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_53(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_55(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_54(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_56(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_55(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_57(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_56(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_58(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_57(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_59(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_58(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_60(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_59(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_61(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_60(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_62(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_61(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_63(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_62(M, f, __VA_ARGS__))
#define DRIFTLESS_EACH_64(M, f, x, ...) M(f, x) DRIFTLESS_SCAN(DRIFTLESS_EACH_63(M, f, __VA_ARGS__))
/* clang-format on */

#endif
