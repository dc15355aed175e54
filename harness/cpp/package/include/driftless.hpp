// Puts a simulation in C++ under driftless, which checks that it plays out bit for bit the same with
// every compiler, target and revision. It needs C++17, and no exceptions.
//
//     DRIFTLESS_FIELDS(Unit, id, speed)
//
//     struct Siege {
//         static constexpr const char* name = "siege";
//         static constexpr unsigned rules = 1;
//         using Setup = driftless::None;
//         using Input = Order;
//         Siege(std::uint64_t seed, const Setup& setup);
//         void step(const std::vector<Input>& inputs);
//         void state(driftless::Writer& out) const { out("units", units); }
//     };
//     DRIFTLESS_MAIN(Siege)
#ifndef DRIFTLESS_HPP
#define DRIFTLESS_HPP

#include <new>
#include <string>
#include <vector>

#include "driftless/reader.hpp"
#include "driftless/writer.hpp"

// An exception ends the process where the guest called the game. A build that traces lets it find no
// handler at all, which ends the process with the stack of the `throw`.
#ifdef DRIFTLESS_KEEP_STACK
#define DRIFTLESS_BOUNDARY
#else
#define DRIFTLESS_BOUNDARY noexcept
#endif

// Defines the `main` of an adapter that offers these simulations.
#define DRIFTLESS_MAIN(...)                                                                                            \
    int main() { return ::driftless::detail::serve<__VA_ARGS__>(DRIFTLESS_BUILD); }

namespace driftless::detail {
template <class S> struct Host;
} // namespace driftless::detail

// The CLI finds this by its name, and so learns the simulation's type for the trail, and its name for the gate.
template <class S> void* driftless_root(void* game) {
#ifdef __GNUC__
    // Else the optimiser makes one function of those for all types.
    __asm__ volatile("" : : "r"(+S::name));
#endif
    return &static_cast<driftless::detail::Host<S>*>(game)->simulation;
}

namespace driftless {

// Makes the current call fail once it returns. In the constructor and in `step`, that rejects the scenario.
inline void refuse(std::string_view message) { driftless_refuse(std::string(message).c_str()); }

namespace detail {

template <class T>
inline constexpr driftless_type type_of{
    sizeof(T),
    alignof(T),
    [](driftless_reader* in, void* value) DRIFTLESS_BOUNDARY { detail::read(in, *new (value) T()); },
    [](driftless_writer* out, const void* value)
        DRIFTLESS_BOUNDARY { detail::write(out, *static_cast<const T*>(value)); },
    [](void* value) DRIFTLESS_BOUNDARY { static_cast<T*>(value)->~T(); },
};

// A member that has an ability's name counts even if its signature is wrong. That is then a compile
// error, and not a check that is silently left out.
#define DRIFTLESS_ABILITY(member, ...)                                                                                 \
    template <class S> using Named_##member = decltype(&S::member);                                                    \
    template <class S> using Called_##member = decltype(std::declval<S&>().member(__VA_ARGS__));                       \
    template <class S> constexpr bool has_##member = has<Named_##member, S> || has<Called_##member, S>;

DRIFTLESS_ABILITY(save, )
DRIFTLESS_ABILITY(restore, std::declval<S&>().save())
DRIFTLESS_ABILITY(checkpoint, )
DRIFTLESS_ABILITY(rewind, std::declval<S&>().checkpoint())
DRIFTLESS_ABILITY(fast_forward, std::uint64_t{})
DRIFTLESS_ABILITY(present, )
DRIFTLESS_ABILITY(invariants, )
DRIFTLESS_ABILITY(transmit, std::declval<const typename S::Input&>())
#undef DRIFTLESS_ABILITY

template <class S> using SaveVersion = decltype(S::save_version);
template <class S, class... Arguments> using Restored = decltype(S::restore(std::declval<Arguments>()...));

// With none of its functions.
template <class S> constexpr driftless_simulation described() {
    driftless_simulation it{};
    it.name = S::name;
    it.rules = S::rules;
    it.setup = &type_of<typename S::Setup>;
    it.input = &type_of<typename S::Input>;
    return it;
}

// The functions through which the guest plays an S.
template <class S> struct Host {
    using Setup = typename S::Setup;
    using Input = typename S::Input;

    S simulation;
    std::vector<Input> inputs;

    static S& of(void* game) { return static_cast<Host*>(game)->simulation; }

    static void* start(std::uint64_t seed, const void* setup) DRIFTLESS_BOUNDARY {
        return new Host{S(seed, *static_cast<const Setup*>(setup)), {}};
    }

    static void stop(void* game) DRIFTLESS_BOUNDARY { delete static_cast<Host*>(game); }

    static void step(void* game, const void* inputs, std::size_t count) DRIFTLESS_BOUNDARY {
        const auto* first = static_cast<const Input*>(inputs);
        Host& host = *static_cast<Host*>(game);
        host.inputs.assign(first, first + count);
        host.simulation.step(host.inputs);
    }

    static void state(void* game, driftless_writer* tape) DRIFTLESS_BOUNDARY {
        Writer out(tape);
        of(game).state(out);
    }

    static void save(void* game, driftless_writer* out) DRIFTLESS_BOUNDARY {
        const auto& bytes = of(game).save();
        static_assert(sizeof *bytes.data() == 1, "driftless: `save` must return a string or a vector of bytes");
        driftless_append(out, bytes.data(), bytes.size());
    }

    static void* restore(const void* raw_setup, const void* bytes, std::size_t size) DRIFTLESS_BOUNDARY {
        using Save = std::decay_t<Called_save<S>>;
        const auto* first = static_cast<const typename Save::value_type*>(bytes);
        const Save save(first, first + size);
        [[maybe_unused]] const auto& setup = *static_cast<const Setup*>(raw_setup);
        if constexpr (has<Restored, S, const Setup&, const Save&>) {
            return new Host{S::restore(setup, save), {}};
        } else if constexpr (std::is_void_v<Called_restore<S>>) {
            void* game = start(0, raw_setup);
            of(game).restore(save);
            return game;
        } else {
            return new Host{S::restore(save), {}};
        }
    }

    template <class T> using Checkpoint = std::decay_t<Called_checkpoint<T>>;

    static void* checkpoint(void* game) DRIFTLESS_BOUNDARY { return new Checkpoint<S>(of(game).checkpoint()); }

    static void rewind(void* game, void* checkpoint) DRIFTLESS_BOUNDARY {
        of(game).rewind(std::move(*static_cast<Checkpoint<S>*>(checkpoint)));
    }

    static void discard(void* checkpoint) DRIFTLESS_BOUNDARY { delete static_cast<Checkpoint<S>*>(checkpoint); }

    static void fast_forward(void* game, std::uint64_t ticks) DRIFTLESS_BOUNDARY { of(game).fast_forward(ticks); }

    static void present(void* game) DRIFTLESS_BOUNDARY { of(game).present(); }

    static void invariants(void* game) DRIFTLESS_BOUNDARY {
        if constexpr (std::is_same_v<Called_invariants<S>, bool>) {
            if (!of(game).invariants()) {
                refuse("`invariants` returned false");
            }
        } else {
            static_assert(std::is_void_v<Called_invariants<S>>,
                          "driftless: `invariants` must return a bool, or nothing and call driftless::refuse");
            of(game).invariants();
        }
    }

    static void transmit(const void* input, void* received) DRIFTLESS_BOUNDARY {
        new (received) Input(S::transmit(*static_cast<const Input*>(input)));
    }

    static constexpr driftless_simulation table() {
        static_assert(has_save<S> == has_restore<S>, "driftless: `save` and `restore` come as a pair");
        static_assert(has_checkpoint<S> == has_rewind<S>, "driftless: `checkpoint` and `rewind` come as a pair");
        driftless_simulation it = described<S>();
        it.start = start;
        it.stop = stop;
        it.step = step;
        it.state = state;
        it.root = driftless_root<S>;
        if constexpr (has<SaveVersion, S>) {
            it.save_version = S::save_version;
        }
        if constexpr (has_save<S>) {
            it.save = save;
            it.restore = restore;
        }
        if constexpr (has_checkpoint<S>) {
            it.checkpoint = checkpoint;
            it.rewind = rewind;
            it.discard = discard;
        }
        if constexpr (has_fast_forward<S>) {
            it.fast_forward = fast_forward;
        }
        if constexpr (has_present<S>) {
            it.present = present;
        }
        if constexpr (has_invariants<S>) {
            it.invariants = invariants;
        }
        if constexpr (has_transmit<S>) {
            it.transmit = transmit;
        }
        return it;
    }
};

template <class S> inline constexpr driftless_simulation table_of = Host<S>::table();

template <class... S> int serve(const char* build) {
    const std::array<const driftless_simulation*, sizeof...(S)> all{&table_of<S>...};
    return driftless_serve(build, all.data(), all.size());
}

} // namespace detail
} // namespace driftless

#endif
