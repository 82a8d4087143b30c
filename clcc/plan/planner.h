/* Makes a plan from the command line and the manifests. */
#ifndef CLCC_PLAN_PLANNER_H
#define CLCC_PLAN_PLANNER_H

#include "plan/plan.h"

/* Loads the devices, and adds the programs of `paths`, a list of files and folders that ends with NULL.
 * Returns an exit status. Free the plan after a failure too. */
int plan_make(plan *self, char **paths, clcache *cache);

#endif
