/* two_engines SCENARIO CONFIG CONFIG: plays each config on a thread of its own, at the same time.
 */
#include "tests/programs/embed/scenarios.h"

#include <pthread.h>
#include <stdio.h>

enum { THREADS = 2, ROUNDS = 10 };

struct player {
    pthread_t thread;
    pthread_barrier_t *together;
    const char *scenario, *config;
    bool failed;
};

static void *play_rounds(void *argument)
{
    struct player *player = argument;
    uint64_t digest = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct outcome outcome;
        pthread_barrier_wait(player->together);
        play(player->scenario, player->config, &outcome);
        if (outcome.result < 0 || (round && outcome.digest != digest)) {
            fprintf(stderr, "%s\n", outcome.result < 0 ? outcome.error.message : "another result");
            player->failed = true;
        }
        digest = outcome.digest;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct player players[THREADS];
    pthread_barrier_t together;
    bool failed = false;
    if (argc != 2 + THREADS || pthread_barrier_init(&together, NULL, THREADS) != 0)
        return 2;
    for (int i = 0; i < THREADS; i++) {
        players[i] =
            (struct player){.together = &together, .scenario = argv[1], .config = argv[2 + i]};
        if (pthread_create(&players[i].thread, NULL, play_rounds, &players[i]) != 0)
            return 2;
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(players[i].thread, NULL);
        failed |= players[i].failed;
    }
    return failed;
}
