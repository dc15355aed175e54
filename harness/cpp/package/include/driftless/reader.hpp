// Reading a setup or an input through its field lists.
#ifndef DRIFTLESS_READER_HPP
#define DRIFTLESS_READER_HPP

#include <algorithm>
#include <limits>
#include <string>

#include "types.hpp"

namespace driftless::detail {

template <class T> void read(driftless_reader* in, T& value);

template <class T> using Insert = decltype(std::declval<T&>().insert(std::end(std::declval<T&>()), Element<T>{}));

template <class Number> Number read_number(driftless_reader* in) {
    using Limits = std::numeric_limits<Number>;
    if constexpr (std::is_same_v<Number, bool>) {
        return driftless_read_bool(in);
    } else if constexpr (std::is_same_v<Number, float>) {
        return driftless_read_float(in);
    } else if constexpr (std::is_same_v<Number, double>) {
        return driftless_read_double(in);
    } else if constexpr (std::is_signed_v<Number>) {
        return static_cast<Number>(driftless_read_int(in, (Limits::min)(), (Limits::max)()));
    } else {
        return static_cast<Number>(driftless_read_uint(in, 0, (Limits::max)()));
    }
}

inline std::string_view read_text(driftless_reader* in, std::size_t most) {
    std::size_t size = 0;
    const char* text = driftless_read_string(in, most, &size);
    return {text, size};
}

template <class T> void read_element(driftless_reader* in, std::size_t index, T& value) {
    driftless_enter_element(in, index);
    detail::read(in, value);
    driftless_leave(in);
}

template <class T> void read_field(driftless_reader* in, const char* name, T& value) {
    if (driftless_enter_field(in, name)) {
        detail::read(in, value);
        driftless_leave(in);
    }
}

template <class Variant, std::size_t... Index>
void read_variant(driftless_reader* in, Variant& value, std::index_sequence<Index...> /*all*/) {
    const std::size_t chosen = driftless_enter_variant(in, alternatives<Variant>.data(), sizeof...(Index));
    ((chosen == Index ? detail::read(in, value.template emplace<Index>()) : void()), ...);
    driftless_leave(in);
}

template <class T> void read_container(driftless_reader* in, T& value) {
    if constexpr (has<Mapped, T>) {
        value.clear();
        for (std::size_t index = 0, count = driftless_read_map(in); index < count; index++) {
            std::pair<typename T::key_type, typename T::mapped_type> entry;
            driftless_enter_key(in, index);
            detail::read(in, entry.first);
            driftless_leave(in);
            detail::read_element(in, index, entry.second);
            value.insert(std::move(entry));
        }
    } else if constexpr (has<Insert, T>) {
        value.clear();
        for (std::size_t index = 0, count = driftless_read_list(in, DRIFTLESS_ANY_LENGTH); index < count; index++) {
            auto item = Element<T>();
            detail::read_element(in, index, item);
            value.insert(value.end(), std::move(item));
        }
    } else {
        for (std::size_t index = 0, count = driftless_read_list(in, std::size(value)); index < count; index++) {
            detail::read_element(in, index, value[index]);
        }
    }
}

// A field that is left out keeps the value that it has.
template <class T> void read(driftless_reader* in, T& value) {
    if constexpr (is_number<T>) {
        value = static_cast<T>(read_number<decltype(detail::plain(value))>(in));
    } else if constexpr (has<Cases, T>) {
        value = cases<T>.parts[driftless_enter_variant(in, cases<T>.names.data(), cases<T>.names.size())];
        driftless_read_struct(in, nullptr, 0);
        driftless_leave(in);
    } else if constexpr (has<Fields, T>) {
        driftless_read_struct(in, fields<T>.names.data(), fields<T>.names.size());
        fields<T>.parts(value, [&](int, auto&... members) {
            [[maybe_unused]] std::size_t index = 0;
            (detail::read_field(in, fields<T>.names[index++], members), ...);
        });
    } else if constexpr (is_unit<T>) {
        driftless_read_struct(in, nullptr, 0);
    } else if constexpr (is_chars<T>) {
        const std::string_view text = read_text(in, sizeof value - 1);
        std::fill(std::copy(text.begin(), text.end(), value), std::end(value), '\0');
    } else if constexpr (std::is_same_v<T, std::string>) {
        value = read_text(in, DRIFTLESS_ANY_LENGTH);
    } else if constexpr (is_a<T, std::optional>) {
        driftless_read_some(in) ? detail::read(in, value.emplace()) : value.reset();
    } else if constexpr (is_a<T, std::variant>) {
        detail::read_variant(in, value, std::make_index_sequence<std::variant_size_v<T>>{});
    } else if constexpr (has<Iterator, T>) {
        detail::read_container(in, value);
    } else if constexpr (has<TupleSize, T>) {
        driftless_read_list(in, std::tuple_size_v<T>);
        [[maybe_unused]] std::size_t index = 0;
        std::apply([&](auto&... parts) { (detail::read_element(in, index++, parts), ...); }, value);
    } else {
        static_assert(never<T>, "driftless: a scenario cannot give this type; it may need DRIFTLESS_FIELDS");
    }
}

} // namespace driftless::detail

#endif
