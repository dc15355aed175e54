/* Writing a value on the guest's tape. Only values are written, so padding never counts. */
#ifndef DRIFTLESS_WRITER_H
#define DRIFTLESS_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The part of the tape's format that is written here. driftless_guest.h describes it. */
#define DRIFTLESS_TAG 0xfff90000U
enum driftless_kind {
    DRIFTLESS_BOOL = 2,
    DRIFTLESS_SIGNED = 3,
    DRIFTLESS_UNSIGNED = 4,
    DRIFTLESS_FLOAT = 5,
    DRIFTLESS_DOUBLE = 6,
    DRIFTLESS_UTF8 = 7,
    DRIFTLESS_BYTES = 9,
    DRIFTLESS_LIST = 10,
    DRIFTLESS_MAP = 12,
    DRIFTLESS_RECORD = 13,
    DRIFTLESS_VARIANT = 15,
    DRIFTLESS_NONE = 24,
    DRIFTLESS_UNORDERED_LIST = 25,
    DRIFTLESS_UNORDERED_MAP = 26
};

/* Only the library makes these. */
typedef struct driftless_writer {
    unsigned char* start;
    unsigned char* at;
    unsigned char* end;
    /* How many fields the innermost struct has so far. */
    uint32_t fields;
    /* Whether the tape will be read. If it is only hashed, a name's hash may stand for the name. */
    bool is_named;
} driftless_writer;

/* A struct whose fields are being written. */
typedef struct driftless_struct {
    size_t offset;
    uint32_t outer_fields;
} driftless_struct;

void driftless_grow(driftless_writer* out, size_t size);
uint64_t driftless_hash(const uint8_t* bytes, size_t length);

/* Returns the place of the next `size` bytes. */
static inline unsigned char* driftless_take(driftless_writer* out, size_t size) {
    if ((size_t)(out->end - out->at) < size) {
        driftless_grow(out, size);
    }
    out->at += size;
    return out->at - size;
}

/* Appends to a save. */
static inline void driftless_append(driftless_writer* out, const void* bytes, size_t size) {
    if (size > 0) {
        memcpy(driftless_take(out, size), bytes, size);
    }
}

/* Stores the lowest `size` bytes, lowest first. */
static inline void driftless_store(unsigned char* at, uint64_t bits, size_t size) {
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    bits = __builtin_bswap64(bits);
#endif
    memcpy(at, &bits, size);
}

static inline void driftless_write_word(driftless_writer* out, uint64_t word) {
    driftless_store(driftless_take(out, 8), word, 8);
}

static inline void driftless_write_tag(driftless_writer* out, enum driftless_kind kind, size_t n) {
    driftless_write_word(out, (uint64_t)(DRIFTLESS_TAG + (uint32_t)kind) << 32 | (uint32_t)n);
}

static inline void driftless_write_sized(driftless_writer* out, enum driftless_kind kind, const void* bytes,
                                         size_t size) {
    const uint64_t padding = 0;
    driftless_write_tag(out, kind, size);
    driftless_append(out, bytes, size);
    driftless_append(out, &padding, (8 - (size % 8)) % 8);
}

static inline void driftless_write_none(driftless_writer* out) { driftless_write_tag(out, DRIFTLESS_NONE, 0); }

static inline void driftless_write_bool(driftless_writer* out, bool value) {
    driftless_write_tag(out, DRIFTLESS_BOOL, value);
}

static inline void driftless_write_int(driftless_writer* out, int64_t value) {
    driftless_write_tag(out, DRIFTLESS_SIGNED, 0);
    driftless_write_word(out, (uint64_t)value);
}

static inline void driftless_write_uint(driftless_writer* out, uint64_t value) {
    driftless_write_tag(out, DRIFTLESS_UNSIGNED, 0);
    driftless_write_word(out, value);
}

/* Whether a char is signed depends on the platform, and its digest must not. */
static inline void driftless_write_char(driftless_writer* out, char value) {
    driftless_write_uint(out, (unsigned char)value);
}

static inline void driftless_write_float(driftless_writer* out, float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    driftless_write_tag(out, DRIFTLESS_FLOAT, bits);
}

static inline void driftless_write_double(driftless_writer* out, double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    driftless_write_tag(out, DRIFTLESS_DOUBLE, 0);
    driftless_write_word(out, bits);
}

static inline void driftless_write_string(driftless_writer* out, const char* text, size_t size) {
    driftless_write_sized(out, DRIFTLESS_UTF8, text, size);
}

static inline void driftless_write_bytes(driftless_writer* out, const void* bytes, size_t size) {
    driftless_write_sized(out, DRIFTLESS_BYTES, bytes, size);
}

/* Exactly so many values must follow. */
static inline void driftless_write_list(driftless_writer* out, size_t count) {
    driftless_write_tag(out, DRIFTLESS_LIST, count);
}

/* A case by its name. If it has data, one value must follow. */
static inline void driftless_write_variant(driftless_writer* out, const char* name, bool has_data) {
    driftless_write_tag(out, DRIFTLESS_VARIANT, has_data);
    driftless_write_string(out, name, strlen(name));
}

static inline driftless_struct driftless_begin_struct(driftless_writer* out) {
    const driftless_struct begun = {(size_t)(out->at - out->start), out->fields};
    driftless_write_tag(out, DRIFTLESS_RECORD, 0);
    out->fields = 0;
    return begun;
}

/* Names the next value of a struct. */
static inline void driftless_field(driftless_writer* out, const char* name) {
    out->fields++;
    driftless_write_string(out, name, strlen(name));
}

static inline void driftless_end_struct(driftless_writer* out, driftless_struct begun) {
    driftless_store(out->start + begun.offset, out->fields, 4);
    out->fields = begun.outer_fields;
}

#ifdef __cplusplus
}
#endif

#endif
