/* DRIFTLESS_BUILD is how the adapter was really compiled, in the compiler's own words. The CLI reads
 * this text from the binary, holds it against the platform, and hears it again from each process. */
#ifndef DRIFTLESS_BUILD_H
#define DRIFTLESS_BUILD_H

/* Any header of the C++ library says which one that is. */
#ifdef __cplusplus
#include <cstddef>
#endif

#include "each.h"

/* clang-format off */
#define DRIFTLESS_VERSION(a, b, c) DRIFTLESS_TEXT(a) "." DRIFTLESS_TEXT(b) "." DRIFTLESS_TEXT(c)

#if defined(__apple_build_version__)
#define DRIFTLESS_COMPILER "apple-clang " DRIFTLESS_VERSION(__clang_major__, __clang_minor__, __clang_patchlevel__)
#elif defined(__clang__)
#define DRIFTLESS_COMPILER "clang " DRIFTLESS_VERSION(__clang_major__, __clang_minor__, __clang_patchlevel__)
#elif defined(__GNUC__)
#define DRIFTLESS_COMPILER "gcc " DRIFTLESS_VERSION(__GNUC__, __GNUC_MINOR__, __GNUC_PATCHLEVEL__)
#elif defined(_MSC_FULL_VER)
#define DRIFTLESS_COMPILER "msvc " DRIFTLESS_TEXT(_MSC_FULL_VER)
#else
#error "driftless knows gcc, clang and MSVC"
#endif

#if defined(_LIBCPP_VERSION)
#define DRIFTLESS_LIBRARY " with libc++"
#elif defined(__GLIBCXX__)
#define DRIFTLESS_LIBRARY " with libstdc++"
#elif defined(_MSVC_STL_VERSION)
#define DRIFTLESS_LIBRARY " with Microsoft's STL"
#else
#define DRIFTLESS_LIBRARY ""
#endif

#ifdef NDEBUG
#define DRIFTLESS_ASSERTIONS "off"
#else
#define DRIFTLESS_ASSERTIONS "on"
#endif

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || (defined(_MSC_VER) && defined(__AVX2__))
#define DRIFTLESS_HAS_FMA "fma,"
#else
#define DRIFTLESS_HAS_FMA ""
#endif

#ifdef __AVX2__
#define DRIFTLESS_HAS_AVX2 "avx2,"
#else
#define DRIFTLESS_HAS_AVX2 ""
#endif

#if defined(__i386__) && !defined(__SSE2_MATH__)
#define DRIFTLESS_HAS_X87 "x87,"
#else
#define DRIFTLESS_HAS_X87 ""
#endif

#if defined(__FAST_MATH__) || defined(_M_FP_FAST)
#define DRIFTLESS_HAS_FAST_MATH "fast-math,"
#else
#define DRIFTLESS_HAS_FAST_MATH ""
#endif

#define DRIFTLESS_BUILD "driftless-build[" DRIFTLESS_COMPILER DRIFTLESS_LIBRARY ";" DRIFTLESS_ASSERTIONS ";" \
    DRIFTLESS_HAS_AVX2 DRIFTLESS_HAS_FAST_MATH DRIFTLESS_HAS_FMA DRIFTLESS_HAS_X87 "]"
/* clang-format on */

#endif
