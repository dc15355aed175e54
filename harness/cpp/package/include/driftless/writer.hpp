// Writing any C++ value that has a field list, or is made of the standard library's types.
#ifndef DRIFTLESS_WRITER_HPP
#define DRIFTLESS_WRITER_HPP

#include "types.hpp"

namespace driftless {

// What a simulation's `state` is given.
class Writer {
  public:
    explicit Writer(driftless_writer* tape) : tape_(tape) {}

    // Writes one field. A function that takes a Writer& writes a struct of further fields.
    template <class T> void operator()(std::string_view name, const T& value);

  private:
    driftless_writer* tape_;
};

namespace detail {

struct Bytes {
    const void* data;
    std::size_t size;
};

template <class T> struct Span {
    const T* data;
    std::size_t size;
    const T* begin() const { return data; }
    const T* end() const { return data + size; }
};

template <class Range> struct WithOrder {
    const Range& range;
    bool counts;
};

template <class Range, class View> struct Each {
    const Range& range;
    View view;
};

} // namespace detail

// Memory as it is. It must hold no padding and no pointers.
inline detail::Bytes bytes(const void* data, std::size_t size) { return {data, size}; }

// A list from a pointer and a count.
template <class T, class Count> detail::Span<T> span(const T* data, Count count) {
    return {data, static_cast<std::size_t>(count)};
}

// A container whose order does not count, or one whose order does, whatever its type says.
template <class Range> detail::WithOrder<Range> unordered(const Range& range) { return {range, false}; }
template <class Range> detail::WithOrder<Range> ordered(const Range& range) { return {range, true}; }

// A list of what `view` returns for each element, as for handles and raw pointers.
template <class Range, class View> detail::Each<Range, View> each(const Range& range, View view) {
    return {range, std::move(view)};
}

namespace detail {

template <class T> void write(driftless_writer* out, const T& value);

template <class T> using State = decltype(std::declval<const T&>().state(std::declval<Writer&>()));
template <class T> using Engine = decltype(std::declval<T&>().discard(1), std::declval<T&>()());
template <class T> using Size = decltype(std::declval<const T&>().size());
template <class T> using Adaptor = typename T::container_type;
template <class T> using Priority = typename T::value_compare;
template <class T> using Duration = typename T::period;
template <class T> using Atomic = decltype(T::is_always_lock_free);
template <class T> using Bitset = decltype(std::declval<const T&>().to_ullong());

// A digest needs no names and no tags for what a type fixes. One word, a hash of those that is made at
// compile time, stands for them all, and the numbers follow side by side.
struct Shape {
    std::uint64_t hash;
    // How many bytes the numbers take, or 0 unless the type has nothing else.
    std::size_t row_size;
};

// FNV-1a, with the terminator.
constexpr std::uint64_t mix(std::uint64_t hash, const char* name) {
    do {
        hash = (hash ^ static_cast<unsigned char>(*name)) * 0x100000001b3U;
    } while (*name++ != '\0');
    return hash;
}

constexpr std::uint64_t no_name = 0xcbf29ce484222325U;

template <class T> constexpr Shape shape_of();

template <class... T> struct Members {
    template <std::size_t Count> static constexpr Shape shape(const std::array<const char*, Count>& names) {
        const std::array<Shape, Count> parts{shape_of<T>()...};
        Shape whole{no_name, 0};
        bool is_flat = true;
        for (std::size_t index = 0; index < Count; index++) {
            whole.hash = mix(mix(whole.hash, names[index]) ^ parts[index].hash, "");
            whole.row_size += parts[index].row_size;
            is_flat = is_flat && parts[index].row_size > 0;
        }
        return {whole.hash, is_flat ? whole.row_size : 0};
    }
};

struct ListMembers {
    template <class... T> Members<T...> operator()(int /*first*/, const T&... /*members*/) const { return {}; }
};

template <class T> constexpr Shape shape_of() {
    if constexpr (is_number<T>) {
        using Plain = decltype(detail::plain(T{}));
        if constexpr (std::is_same_v<Plain, bool> || std::is_floating_point_v<Plain>) {
            return {sizeof(Plain), sizeof(Plain)};
        } else {
            return {std::is_signed_v<Plain> ? 2U : 3U, 8};
        }
    } else if constexpr (has<Fields, T>) {
        return decltype(fields<T>.parts(std::declval<const T&>(), ListMembers{}))::shape(fields<T>.names);
    } else {
        return {0, 0};
    }
}

template <class T> constexpr Shape shape = shape_of<T>();

template <const auto& Names>
constexpr auto hashes = [] {
    std::array<std::uint64_t, Names.size()> all{};
    for (std::size_t index = 0; index < all.size(); index++) {
        all[index] = mix(no_name, Names[index]);
    }
    return all;
}();

template <class T> constexpr auto case_names = cases<T>.names;

// Returns the place after it.
template <class T> inline unsigned char* write_row(unsigned char* at, const T& value) {
    if constexpr (std::is_floating_point_v<T>) {
        std::conditional_t<sizeof value == 4, std::uint32_t, std::uint64_t> bits = 0;
        memcpy(&bits, &value, sizeof bits);
        driftless_store(at, bits, sizeof bits);
    } else if constexpr (is_number<T>) {
        driftless_store(at, static_cast<std::uint64_t>(detail::plain(value)), shape<T>.row_size);
    } else {
        fields<T>.parts(value, [at](int, const auto&... members) {
            unsigned char* next = at;
            ((next = detail::write_row(next, members)), ...);
        });
    }
    return at + shape<T>.row_size;
}

// For a digest, after a word that has its shape.
template <class T> void write_member(driftless_writer* out, const T& value) {
    if constexpr (shape<T>.row_size > 0) {
        detail::write_row(driftless_take(out, shape<T>.row_size), value);
    } else {
        detail::write(out, value);
    }
}

template <class Range, class Item> void write_item(driftless_writer* out, const Item& item) {
    if constexpr (has<Mapped, Range>) {
        detail::write(out, item.first);
        detail::write(out, item.second);
    } else {
        detail::write<Element<Range>>(out, item);
    }
}

template <class Range> std::size_t length(const Range& range) {
    if constexpr (has<Size, Range>) {
        return static_cast<std::size_t>(range.size());
    } else {
        return static_cast<std::size_t>(std::distance(std::begin(range), std::end(range)));
    }
}

template <class Range> void write_ordered(driftless_writer* out, const Range& range) {
    using Item = Element<Range>;
    const std::size_t count = detail::length(range);
    driftless_write_tag(out, has<Mapped, Range> ? DRIFTLESS_MAP : DRIFTLESS_LIST, count);
    if constexpr (shape<Item>.row_size > 0) {
        if (!out->is_named && count > 0) {
            driftless_write_word(out, shape<Item>.hash);
            unsigned char* at = driftless_take(out, count * shape<Item>.row_size);
            for (const auto& item : range) {
                at = detail::write_row<Item>(at, item);
            }
            return;
        }
    }
    for (const auto& item : range) {
        detail::write_item<Range>(out, item);
    }
}

// A digest gets only the sum of the elements' hashes.
template <class Range> void write_unordered(driftless_writer* out, const Range& range) {
    driftless_write_tag(out, has<Mapped, Range> ? DRIFTLESS_UNORDERED_MAP : DRIFTLESS_UNORDERED_LIST,
                        detail::length(range));
    const auto offset = static_cast<std::size_t>(out->at - out->start);
    std::uint64_t sum = 0;
    for (const auto& item : range) {
        detail::write_item<Range>(out, item);
        if (!out->is_named) {
            sum += driftless_hash(out->start + offset, static_cast<std::size_t>(out->at - out->start) - offset);
            out->at = out->start + offset;
        }
    }
    if (!out->is_named) {
        driftless_write_word(out, sum);
    }
}

template <class Range> void write_range(driftless_writer* out, const Range& range, bool order_counts) {
    order_counts ? detail::write_ordered(out, range) : detail::write_unordered(out, range);
}

template <class Number> void write_number(driftless_writer* out, Number value) {
    if constexpr (std::is_same_v<Number, bool>) {
        driftless_write_bool(out, value);
    } else if constexpr (std::is_same_v<Number, float>) {
        driftless_write_float(out, value);
    } else if constexpr (std::is_same_v<Number, double>) {
        driftless_write_double(out, value);
    } else if constexpr (std::is_signed_v<Number>) {
        driftless_write_int(out, value);
    } else {
        driftless_write_uint(out, value);
    }
}

template <class T> void write_fields(driftless_writer* out, const T& value) {
    fields<T>.parts(value, [out](int, const auto&... members) {
        if (out->is_named) {
            [[maybe_unused]] std::size_t index = 0;
            const driftless_struct begun = driftless_begin_struct(out);
            ((driftless_field(out, fields<T>.names[index++]), detail::write(out, members)), ...);
            driftless_end_struct(out, begun);
        } else {
            driftless_write_word(out, shape<T>.hash);
            (detail::write_member(out, members), ...);
        }
    });
}

template <const auto& Names> void write_case(driftless_writer* out, std::size_t index, bool has_data) {
    out->is_named ? driftless_write_variant(out, Names[index], has_data)
                  : driftless_write_word(out, hashes<Names>[index]);
}

template <class T> void write_enum(driftless_writer* out, T value) {
    for (std::size_t index = 0; index < cases<T>.names.size(); index++) {
        if (cases<T>.parts[index] == value) {
            write_case<case_names<T>>(out, index, false);
            return;
        }
    }
    write_number(out, detail::plain(value));
}

template <class T> constexpr bool is_nullable = is_a<T, std::optional> || is_pointer<T> || is_unit<T>;

// The library's types that hold other values, but are no ranges.
template <class T> void write_wrapper(driftless_writer* out, const T& value) {
    if constexpr (is_a<T, std::optional> || is_pointer<T>) {
        if (!value) {
            driftless_write_none(out);
            return;
        }
        if constexpr (is_nullable<std::decay_t<decltype(*value)>>) {
            driftless_write_list(out, 1);
        }
        detail::write(out, *value);
    } else if constexpr (is_a<T, std::variant>) {
        if (value.valueless_by_exception()) {
            driftless_write_none(out);
            return;
        }
        write_case<alternatives<T>>(out, value.index(), true);
        std::visit([out](const auto& held) { detail::write(out, held); }, value);
    } else if constexpr (has<TupleSize, T>) {
        driftless_write_list(out, std::tuple_size_v<T>);
        std::apply([&](const auto&... parts) { (detail::write(out, parts), ...); }, value);
    } else if constexpr (has<Engine, T>) {
        // The standard pins an engine's numbers down, but not how it keeps its state.
        T copy = value;
        detail::write(out, std::array<std::uint64_t, 2>{copy(), copy()});
    } else if constexpr (has<Adaptor, T>) {
        struct Open : T {
            static const typename T::container_type& inside(const T& closed) { return closed.*&Open::c; }
        };
        // A heap's layout is the library's own.
        detail::write_range(out, Open::inside(value), !has<Priority, T>);
    } else if constexpr (has<Duration, T>) {
        detail::write(out, value.count());
    } else if constexpr (has<Atomic, T>) {
        detail::write(out, value.load());
    } else if constexpr (has<Bitset, T>) {
        detail::write(out, value.to_string());
    } else {
        static_assert(!std::is_pointer_v<T>, "driftless: an address differs from run to run; write an id, or what "
                                             "it points to, with driftless::each or driftless::span");
        static_assert(std::is_pointer_v<T>, "driftless: this type needs DRIFTLESS_FIELDS(Type, members...)");
    }
}

template <class T> void write(driftless_writer* out, const T& value) {
    if constexpr (is_number<T>) {
        write_number(out, detail::plain(value));
    } else if constexpr (has<Cases, T>) {
        detail::write_enum(out, value);
    } else if constexpr (has<Fields, T>) {
        detail::write_fields(out, value);
    } else if constexpr (has<State, T> || std::is_invocable_v<const T&, Writer&>) {
        Writer inner(out);
        const driftless_struct begun = driftless_begin_struct(out);
        if constexpr (has<State, T>) {
            value.state(inner);
        } else {
            value(inner);
        }
        driftless_end_struct(out, begun);
    } else if constexpr (is_unit<T>) {
        driftless_write_none(out);
    } else if constexpr (is_chars<T>) {
        // What follows a zero may be part of the game too, as in a grid.
        const std::string_view all(value, sizeof value);
        driftless_write_string(out, value, all.find_last_not_of('\0') + 1);
    } else if constexpr (std::is_same_v<T, const char*> || std::is_same_v<T, char*>) {
        value != nullptr ? detail::write(out, std::string_view(value)) : driftless_write_none(out);
    } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
        const std::string_view text = value;
        driftless_write_string(out, text.data(), text.size());
    } else if constexpr (std::is_same_v<T, Bytes>) {
        driftless_write_bytes(out, value.data, value.size);
    } else if constexpr (is_a<T, WithOrder>) {
        detail::write_range(out, value.range, value.counts);
    } else if constexpr (is_a<T, Each>) {
        driftless_write_list(out, detail::length(value.range));
        for (const auto& item : value.range) {
            detail::write(out, value.view(item));
        }
    } else if constexpr (has<Iterator, T> && !is_a<T, std::optional>) {
        if constexpr (has<Hasher, T>) {
            detail::write_unordered(out, value);
        } else {
            detail::write_ordered(out, value);
        }
    } else {
        detail::write_wrapper(out, value);
    }
}

} // namespace detail

template <class T> void Writer::operator()(std::string_view name, const T& value) {
    tape_->fields++;
    driftless_write_string(tape_, name.data(), name.size());
    detail::write(tape_, value);
}

} // namespace driftless

#endif
