/*
 * Events that their source has set up, such as probes. The source tells of the hits that they have
 * missed, and gives them further forms when their code moves.
 */
#ifndef CORE_COLLECTION_FOLLOWING_H
#define CORE_COLLECTION_FOLLOWING_H

#include "core/collection/collection.h"

/* Before any subject is added. */
int pc_following_start(struct pc_collection *collection, struct pcollect_error *error);
void pc_following_stop(struct pc_collection *collection);

/* Asks the sources what has been missed. Call it before counts are read. */
void pc_following_look(struct pc_collection *collection);

#endif
