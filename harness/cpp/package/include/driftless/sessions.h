/* Recording live play, and replaying an upload on a server. Link driftless::driftless for these. */
#ifndef DRIFTLESS_SESSIONS_H
#define DRIFTLESS_SESSIONS_H

#include "../driftless.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct driftless_recorder driftless_recorder;

/* Why this thread's latest call has returned null or false. */
const char* driftless_error(void);

/* Streams a session to a new file. It reads only the name, the rules and the types of the simulation.
 * Pass DRIFTLESS_BUILD first. The other functions take a null recorder, and fail. */
driftless_recorder* driftless_recorder_open(const char* build, const driftless_simulation* simulation, uint64_t seed,
                                            const void* setup, const char* path);
/* The inputs of the step that produces `tick`, in place of any that were recorded for it before. */
bool driftless_recorder_record(driftless_recorder* recorder, uint64_t tick, const void* inputs, size_t count);
/* What this machine has computed for `tick`: its digest, and now and then the whole state. Ask for that
 * when your netcode reports a desync. */
bool driftless_recorder_witness(driftless_recorder* recorder, uint64_t tick,
                                void (*state)(void* game, driftless_writer* out), void* game, bool is_whole);
/* For a game that rolls back: the ticks up to this one will not be recorded again. */
void driftless_recorder_confirm(driftless_recorder* recorder, uint64_t tick);
/* Writes all that is final, so that a crash cannot lose it. */
bool driftless_recorder_flush(driftless_recorder* recorder);
/* Writes the rest and frees the recorder. Unless the game is finished, the session says that it is cut short. */
bool driftless_recorder_close(driftless_recorder* recorder, bool is_finished);

/* Replays an upload, and returns the game that results, for the simulation's `stop` to free. It refuses one that
 * is damaged, too long, of other rules or from a save, or whose seed and setup `allows` turns down. The setup is
 * freed before it returns. */
void* driftless_validate(const driftless_simulation* simulation, const void* session, size_t size, uint64_t max_ticks,
                         bool (*allows)(void* context, uint64_t seed, const void* setup), void* context);

#ifdef __cplusplus
}
#endif

#endif
