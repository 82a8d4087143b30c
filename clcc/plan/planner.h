/* From a command line and the manifests to a plan. */
#ifndef CLCC_PLAN_PLANNER_H
#define CLCC_PLAN_PLANNER_H

#include "plan/plan.h"

/* Loads the devices and plans the files and folders, a list ended by NULL. Returns an exit status, having
 * said what is wrong. Free the plan either way. */
int plan_make(plan *self, char **paths, clcache *cache);

#endif
