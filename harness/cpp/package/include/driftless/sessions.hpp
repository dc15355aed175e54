// Recording live play, and replaying an upload on a server. Link driftless::driftless for these.
#ifndef DRIFTLESS_SESSIONS_HPP
#define DRIFTLESS_SESSIONS_HPP

#include "../driftless.hpp"
#include "sessions.h"

namespace driftless {

// Why this thread's latest call has failed.
inline std::string error() { return driftless_error(); }

// Streams a session to a file. Of S it needs only `name`, `rules`, `Setup` and `Input`. sessions.h describes
// each call. If the file cannot be made, all of them fail and the game goes on.
template <class S> class Recorder {
  public:
    Recorder(std::uint64_t seed, const typename S::Setup& setup, const std::string& path) {
        const driftless_simulation described = detail::described<S>();
        handle_.reset(driftless_recorder_open(DRIFTLESS_BUILD, &described, seed, &setup, path.c_str()));
    }

    bool record(std::uint64_t tick, const std::vector<typename S::Input>& inputs) {
        if constexpr (std::is_same_v<typename S::Input, bool>) {
            // A vector packs these.
            const std::unique_ptr<bool[]> each(new bool[inputs.size()]);
            std::copy(inputs.begin(), inputs.end(), each.get());
            return driftless_recorder_record(handle_.get(), tick, each.get(), inputs.size());
        } else {
            return driftless_recorder_record(handle_.get(), tick, inputs.data(), inputs.size());
        }
    }

    // `game` is anything whose `state` writes what the adapter's does.
    template <class Game> bool witness(std::uint64_t tick, const Game& game, bool is_whole = false) {
        const Game* pointer = &game;
        const auto state = [](void* held, driftless_writer* tape) noexcept {
            Writer out(tape);
            (*static_cast<const Game**>(held))->state(out);
        };
        return driftless_recorder_witness(handle_.get(), tick, state, static_cast<void*>(&pointer), is_whole);
    }

    template <class Game> bool witness_whole(std::uint64_t tick, const Game& game) { return witness(tick, game, true); }
    void confirm(std::uint64_t tick) { driftless_recorder_confirm(handle_.get(), tick); }
    bool flush() { return driftless_recorder_flush(handle_.get()); }
    bool finish() { return driftless_recorder_close(handle_.release(), true); }

  private:
    struct CutShort {
        void operator()(driftless_recorder* recorder) const { driftless_recorder_close(recorder, false); }
    };

    std::unique_ptr<driftless_recorder, CutShort> handle_;
};

// Replays an upload, and returns the simulation that results, or null. `allows` gets the seed and the setup.
template <class S, class Allows>
std::shared_ptr<S> validate(const void* session, std::size_t size, std::uint64_t max_ticks, Allows allows) {
    const auto ask = [](void* context, std::uint64_t seed, const void* setup) noexcept -> bool {
        return (*static_cast<Allows*>(context))(seed, *static_cast<const typename S::Setup*>(setup));
    };
    void* game = driftless_validate(&detail::table_of<S>, session, size, max_ticks, ask, &allows);
    const std::shared_ptr<detail::Host<S>> host(static_cast<detail::Host<S>*>(game));
    return host ? std::shared_ptr<S>(host, &host->simulation) : nullptr;
}

} // namespace driftless

#endif
