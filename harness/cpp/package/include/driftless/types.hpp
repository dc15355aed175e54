// Field lists, and what kind of value each C++ type is.
#ifndef DRIFTLESS_TYPES_HPP
#define DRIFTLESS_TYPES_HPP

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "../driftless.h"

// It is global, so that a list is found both there and in its type's own namespace.
template <class T> struct driftless_list_of {};

// DRIFTLESS_FIELDS(Unit, id, speed) lists the members that count. For private ones, write it inside the
// class, after `friend`.
#define DRIFTLESS_FIELDS(...)                                                                                          \
    constexpr auto driftless_fields(driftless_list_of<DRIFTLESS_FIRST(__VA_ARGS__)>) {                                 \
        return ::driftless::detail::list<DRIFTLESS_COUNT(__VA_ARGS__)>(                                                \
            DRIFTLESS_TEXT(DRIFTLESS_FIRST(__VA_ARGS__)), {{DRIFTLESS_EACH(DRIFTLESS_NAME_MEMBER, __VA_ARGS__)}},      \
            []([[maybe_unused]] auto& driftless_it, auto&& driftless_visit) {                                          \
                return driftless_visit(0 DRIFTLESS_EACH(DRIFTLESS_MEMBER, __VA_ARGS__));                               \
            });                                                                                                        \
    }
#define DRIFTLESS_MEMBER(Type, member) , driftless_it.member

// DRIFTLESS_ENUM(Kind, Move, Stop) gives scenarios and reports these names in place of numbers.
#define DRIFTLESS_ENUM(...)                                                                                            \
    constexpr auto driftless_cases(driftless_list_of<DRIFTLESS_FIRST(__VA_ARGS__)>) {                                  \
        return ::driftless::detail::list<DRIFTLESS_COUNT(__VA_ARGS__)>(                                                \
            DRIFTLESS_TEXT(DRIFTLESS_FIRST(__VA_ARGS__)), {{DRIFTLESS_EACH(DRIFTLESS_NAME_MEMBER, __VA_ARGS__)}},      \
            std::array{DRIFTLESS_EACH(DRIFTLESS_CASE, __VA_ARGS__)});                                                  \
    }
#define DRIFTLESS_CASE(Type, name) Type::name,

namespace driftless {

// The setup or the input of a simulation that has none.
struct None {};

namespace detail {

template <std::size_t Count, class Parts> struct List {
    const char* type;
    std::array<const char*, Count> names;
    // A struct's function that visits its members, or an enum's values.
    Parts parts;
};

template <std::size_t Count, class Parts>
constexpr List<Count, Parts> list(const char* type, std::array<const char*, Count> names, Parts parts) {
    for (const char* at = type; *at != '\0'; at++) {
        if (*at == ':') {
            type = at + 1;
        }
    }
    return {type, names, parts};
}

template <template <class...> class Use, class Void, class... T> struct Detect : std::false_type {};
template <template <class...> class Use, class... T>
struct Detect<Use, std::void_t<Use<T...>>, T...> : std::true_type {};
template <template <class...> class Use, class... T> constexpr bool has = Detect<Use, void, T...>::value;

template <class T, template <class...> class Template> constexpr bool is_a = false;
template <template <class...> class Template, class... T> inline constexpr bool is_a<Template<T...>, Template> = true;

template <class T> constexpr bool never = false;

template <class T> using Fields = decltype(driftless_fields(driftless_list_of<T>{}));
template <class T> using Cases = decltype(driftless_cases(driftless_list_of<T>{}));
template <class T> using Iterator = decltype(std::begin(std::declval<const T&>()));
template <class T> using Element = std::remove_cv_t<typename std::iterator_traits<Iterator<T>>::value_type>;
template <class T> using TupleSize = decltype(std::tuple_size<T>::value);
template <class T> using Mapped = typename T::mapped_type;
template <class T> using Hasher = typename T::hasher;

template <class T> constexpr auto fields = driftless_fields(driftless_list_of<T>{});
template <class T> constexpr auto cases = driftless_cases(driftless_list_of<T>{});

template <class T> constexpr bool is_unit = std::is_same_v<T, None> || std::is_same_v<T, std::monostate>;
template <class T> constexpr bool is_pointer = is_a<T, std::unique_ptr> || is_a<T, std::shared_ptr>;
template <class T> constexpr bool is_chars = std::is_array_v<T> && std::is_same_v<std::remove_extent_t<T>, char>;
template <class T> constexpr bool is_number = std::is_arithmetic_v<T> || (std::is_enum_v<T> && !has<Cases, T>);

// An integer or a float of the same size, which is signed or not on every platform alike.
template <class T> constexpr auto plain(T value) {
    if constexpr (std::is_enum_v<T>) {
        // Compilers disagree on whether a plain enum is signed, but they promote it alike.
        if constexpr (std::is_convertible_v<T, int> && sizeof(T) == sizeof(int)) {
            return static_cast<int>(value);
        } else {
            return detail::plain(static_cast<std::underlying_type_t<T>>(value));
        }
    } else if constexpr (std::is_same_v<T, char> || std::is_same_v<T, wchar_t>) {
        return static_cast<std::make_unsigned_t<T>>(value);
    } else {
        static_assert(sizeof(T) <= 8 && !std::is_same_v<T, long double>,
                      "driftless: this number is wider than 64 bits on some platforms; write it in parts");
        return value;
    }
}

// What scenarios and reports call the alternatives of a variant: the name of each type that has a list,
// and else its index.
template <class Variant> struct Alternatives;
template <class... T> struct Alternatives<std::variant<T...>> {
    template <std::size_t Index>
    static constexpr std::array<char, 4> digits{static_cast<char>('0' + (Index / 100)),
                                                static_cast<char>('0' + (Index / 10 % 10)),
                                                static_cast<char>('0' + (Index % 10)), '\0'};

    template <class One, std::size_t Index> static constexpr const char* name() {
        constexpr bool is_unique = (static_cast<int>(std::is_same_v<One, T>) + ...) == 1;
        if constexpr (is_unique && has<Fields, One>) {
            return fields<One>.type;
        } else if constexpr (is_unique && has<Cases, One>) {
            return cases<One>.type;
        } else {
            return digits<Index>.data() + static_cast<int>(Index < 100) + static_cast<int>(Index < 10);
        }
    }

    template <std::size_t... Index>
    static constexpr std::array<const char*, sizeof...(T)> names(std::index_sequence<Index...> /*all*/) {
        return {name<T, Index>()...};
    }
};

template <class Variant>
constexpr auto alternatives = Alternatives<Variant>::names(std::make_index_sequence<std::variant_size_v<Variant>>{});

} // namespace detail
} // namespace driftless

#endif
