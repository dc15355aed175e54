/* Reading a scenario's setup or input. For the search, the same calls make one up.
 *
 * A reader stands at one value. The first value that does not fit is reported with its path, and every
 * later call returns zero, so a function that reads needs no error handling. */
#ifndef DRIFTLESS_READER_H
#define DRIFTLESS_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct driftless_reader driftless_reader;

#define DRIFTLESS_ANY_LENGTH SIZE_MAX

bool driftless_read_bool(driftless_reader* in);
int64_t driftless_read_int(driftless_reader* in, int64_t least, int64_t most);
uint64_t driftless_read_uint(driftless_reader* in, uint64_t least, uint64_t most);
float driftless_read_float(driftless_reader* in);
double driftless_read_double(driftless_reader* in);
/* UTF-8 of at most `most` bytes, with no terminator. It lasts until the next call. */
const char* driftless_read_string(driftless_reader* in, size_t most, size_t* size);
/* Whether there is a value, and not null. */
bool driftless_read_some(driftless_reader* in);

/* These return the number of elements. A list may have DRIFTLESS_ANY_LENGTH. */
size_t driftless_read_list(driftless_reader* in, size_t length);
size_t driftless_read_map(driftless_reader* in);
/* Refuses any field but these. */
void driftless_read_struct(driftless_reader* in, const char* const* names, size_t count);

/* These move to a part of the value, and `driftless_leave` moves back. An element of a map is its value. */
void driftless_enter_element(driftless_reader* in, size_t index);
void driftless_enter_key(driftless_reader* in, size_t index);
/* Stays and returns false if the field is left out. */
bool driftless_enter_field(driftless_reader* in, const char* name);
/* Returns the index of the case, and moves to its data, which is null if it has none. */
size_t driftless_enter_variant(driftless_reader* in, const char* const* names, size_t count);
void driftless_leave(driftless_reader* in);

#ifdef __cplusplus
}
#endif

#endif
