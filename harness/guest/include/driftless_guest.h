/* The one interface between driftless and an engine in another language.
 *
 * The guest speaks the protocol, plays every mode and computes the digests. The engine's side only
 * calls the game, and writes its values down. In WebAssembly, the guest exports the first group of
 * functions, and imports the second from the module "engine".
 *
 * All calls come from one thread. Nothing may unwind through any of them.
 */
#ifndef DRIFTLESS_GUEST_H
#define DRIFTLESS_GUEST_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Every value crosses as a tape: little-endian words of 8 bytes, at any alignment. A word whose upper
 * half is DRIFTLESS_TAG plus a kind begins a value of that kind, and its lower half is `n`. Any other
 * word is a double. Bytes are padded with zeros to a whole word.
 *
 * A digest is the hash of a state's tape, so equal states must be written alike. */
#define DRIFTLESS_TAG 0xfff90000u
enum driftless_kind {
    DRIFTLESS_NULL = 0,
    DRIFTLESS_UNDEFINED = 1,
    DRIFTLESS_BOOL = 2,     /* n is 0 or 1. */
    DRIFTLESS_SIGNED = 3,   /* One word follows. */
    DRIFTLESS_UNSIGNED = 4, /* One word follows. */
    DRIFTLESS_FLOAT = 5,    /* n holds its bits. */
    DRIFTLESS_DOUBLE = 6,   /* A word follows, for any NaN. To an engine, n is the nearest float. */
    DRIFTLESS_UTF8 = 7,     /* n bytes follow. */
    DRIFTLESS_UTF16 = 8,    /* n code units follow. */
    DRIFTLESS_BYTES = 9,    /* n bytes follow. */
    DRIFTLESS_LIST = 10,    /* n values follow. */
    DRIFTLESS_SET = 11,     /* n values follow, whose order counts. */
    DRIFTLESS_MAP = 12,     /* n keys follow, each with its value. Their order counts. */
    DRIFTLESS_RECORD = 13,  /* n names follow, each with its value. */
    DRIFTLESS_FIELDS = 14,  /* A record for a digest: the XOR of its names' hashes, and n values. */
    DRIFTLESS_VARIANT = 15, /* A name follows, and then n values, which is 0 or 1. */
    DRIFTLESS_GRAPH = 16,   /* n values follow, in the order in which links first lead to them. */
    DRIFTLESS_LINK = 17,    /* Stands for value n of the graph. */
    DRIFTLESS_NONE = 24,    /* An optional value that is absent. */
    /* As a list and a map whose order does not count. For a digest, the engine must make it so. */
    DRIFTLESS_UNORDERED_LIST = 25,
    DRIFTLESS_UNORDERED_MAP = 26,
    /* n numbers follow, side by side. The kinds go on from this one: i8, u8, i16, u16, i32, u32,
     * i64, u64, float and double. */
    DRIFTLESS_PACKED = 32,
};

enum driftless_status {
    DRIFTLESS_OK = 0,
    DRIFTLESS_REFUSED = 1, /* The rules do not allow it. The answer is {message}. */
    DRIFTLESS_FAILED = 2,  /* A finding. The answer is {message, place?: {file, line, function?}}. */
    DRIFTLESS_WAITING = 3, /* For a start or a step: ask `poll`, once the runtime has had a turn. */
};

/* ---- What the guest offers ---- */

/* Reads the CLI's requests, and passes the first run's plan to `begin_run`. Call it before the game
 * is loaded, so that what it computes then is varied too. */
void driftless_open(void);

/* Sends the handshake for {target, compiler, assertions?, features?: [name], capabilities: [name],
 * simulations: [{name, rules, save_version?, abilities: [name]}]}. The abilities are save, rollback,
 * fast_forward, present, invariants and transmit. */
void driftless_greet(const uint8_t *tape, size_t length);

/* Answers the requests. Returns DRIFTLESS_OK, or DRIFTLESS_WAITING to be called again. */
uint32_t driftless_resume(void);

/* The answer to the current call of the engine. It must stay valid until the next such call. */
void driftless_answer(const uint8_t *bytes, size_t length);

/* Memory for an engine that cannot allocate the guest's. It is valid until this is called again. */
uint8_t *driftless_room(size_t length);

/* The hash of a name, for DRIFTLESS_FIELDS. */
uint64_t driftless_hash(const uint8_t *bytes, size_t length);

/* Whether this is the tick whose calls the CLI wants. */
uint32_t driftless_is_listening(void);

/* Whether to make one change in the self-check `varied`. `blame` is 0 for an order, 1 for hidden
 * state, 2 for presentation and 3 for the environment. */
uint32_t driftless_vary(uint32_t blame);

/* ---- What the engine defines. The guest numbers the games, and several may be alive. ---- */

uint32_t driftless_engine_start(uint32_t game, uint32_t simulation, uint64_t seed,
                                const uint8_t *setup, size_t length);
/* Makes the game with this number, or replaces it. */
uint32_t driftless_engine_restore(uint32_t game, uint32_t simulation, const uint8_t *save,
                                  size_t length, const uint8_t *setup, size_t setup_length);
/* `inputs` is a list. A length of 0 stands for what `transmit` has made. */
uint32_t driftless_engine_step(uint32_t game, const uint8_t *inputs, size_t length);
uint32_t driftless_engine_transmit(uint32_t game, const uint8_t *inputs, size_t length);
/* The status of a start or a step that was waiting. */
uint32_t driftless_engine_poll(uint32_t game);
/* Answers with the state. It may use DRIFTLESS_FIELDS unless `named` is set. */
uint32_t driftless_engine_state(uint32_t game, uint32_t named);
/* Answers with the save's bytes. */
uint32_t driftless_engine_save(uint32_t game);
/* A game has one checkpoint at a time, and is rewound to it once. */
uint32_t driftless_engine_checkpoint(uint32_t game);
uint32_t driftless_engine_rewind(uint32_t game);
uint32_t driftless_engine_fast_forward(uint32_t game, uint32_t ticks);
uint32_t driftless_engine_present(uint32_t game);
uint32_t driftless_engine_invariants(uint32_t game);
void driftless_engine_drop(uint32_t game);

/* Only a native engine defines these, since it has types. Its failures end the process. */

/* Refuses a setup or an input that is none of the simulation's, with {message, path: [key or index]}. */
uint32_t driftless_engine_read(uint32_t simulation, uint32_t is_input, const uint8_t *value,
                               size_t length);
/* Answers with a list of up to `count` setups or inputs, made up from their type. */
void driftless_engine_invent(uint32_t simulation, uint32_t is_input, uint64_t seed, uint32_t count);
/* For the trail: the address of a game or 0, and that of a function whose debug information has its type. */
uintptr_t driftless_engine_root(uint32_t game, uintptr_t *function);

/* For a runtime that stands in for the shim. A native engine gets the real one, and does nothing in
 * these. `src/machine.rs` has the keys of the plan, and of the report that `end_run` may answer with. */
void driftless_engine_begin_run(const uint8_t *plan, size_t length);
void driftless_engine_end_run(void);
/* Answers with {what, help} for the change that `driftless_vary` is being asked about. */
void driftless_engine_describe(void);

/* In WebAssembly, `src/counters.rs` has the further functions that a counted build answers. */

/* The guest cannot go on. Prints the text, which is UTF-8, and ends the process. */
void driftless_engine_abort(const uint8_t *text, size_t length);

#ifdef __cplusplus
}
#endif
#endif
