/* A program that uses a generated cipher as firmware would. It is both C and C++.
 *
 * The test leaves the inputs in the shared variables once main is reached, and reads the results at `finish`.
 * "client.h" includes the cipher's header, and defines KEY_BYTES, BLOCK_BYTES, DATA_BYTES, CONTEXT, INIT()
 * and OPERATE(job).
 */
#include <avr/interrupt.h>
#include <util/crc16.h>

#include "client.h"

#define SHARED __attribute__((used, externally_visible))

struct job {
    uint8_t chain[BLOCK_BYTES];
    uint8_t data[DATA_BYTES];
};

CONTEXT
SHARED uint8_t key[KEY_BYTES];
SHARED struct job job;
SHARED volatile uint8_t operation, count, interrupts_on;
SHARED volatile uint16_t nesting_period;
SHARED volatile uint8_t values_kept, flag_kept, interrupted, nested_calls, nested_failures;

static uint16_t nested_checksum, since_nesting;

/* Runs the operation on buffers of its own. */
static uint16_t nest(void)
{
    struct job own;
    uint8_t *bytes = (uint8_t *)&own;
    uint16_t checksum = 0;
    for (uint8_t i = 0; i < sizeof own; i++)
        bytes[i] = 37 * i + 5;
    OPERATE(own);
    for (uint8_t i = 0; i < sizeof own; i++)
        checksum = _crc16_update(checksum, bytes[i]);
    return checksum;
}

/* Every so often, enters the function that it has interrupted. */
ISR(_VECTOR(1))
{
    interrupted = 1;
    if (++since_nesting == nesting_period) {
        since_nesting = 0;
        nested_calls++;
        nested_failures += nest() != nested_checksum;
    }
}

/* Only overwrites what lies below SP: a return address and one byte more. */
ISR(_VECTOR(2), ISR_NAKED)
{
    __asm__ volatile("push r0 \n pop r0 \n reti");
}

#ifdef __cplusplus
extern "C"
#endif
SHARED __attribute__((noinline, noreturn)) void finish(void)
{
    for (;;)
        __asm__ volatile("");
}

/* An optimising compiler keeps these values across the calls, in the registers that it takes to be saved. */
#define EACH_VALUE(DO) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9)
#define MAKE(n) uint16_t value##n = 0x1357 * n##u; __asm__ volatile("" : "+r"(value##n));
#define KEPT(n) && value##n == 0x1357 * n##u

int main(void)
{
    if (nesting_period) {
        INIT();
        nested_checksum = nest();
    }
    EACH_VALUE(MAKE)
    if (interrupts_on)
        sei();
    if (!nesting_period)
        INIT();
    OPERATE(job);
    flag_kept = SREG >> SREG_I == interrupts_on;
    cli();
    values_kept = 1 EACH_VALUE(KEPT);
    finish();
}
