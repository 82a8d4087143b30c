/* Prints the answers to OpenCL's queries about programs and kernels, a line each, in a form that is the same
 * in every run. The query that $SKIPPED_QUERY names is left out. */
#ifndef TRANSCRIPT_ANSWERS_H
#define TRANSCRIPT_ANSWERS_H

#include "clcache.h"

enum { MAX_DEVICES = 4, ROOM = 1 << 16 };

/* The caller sets these. A handle in an answer is printed by its role, such as "context" or "device1". */
extern cl_context context;
extern cl_device_id devices[MAX_DEVICES];
extern cl_uint num_devices;

/* Each line starts with this. */
extern const char *step;

/* The context's error callback. Each line ends by saying whether it was called. */
void CL_CALLBACK count_complaint(const char *text, const void *detail, size_t size, void *user);

void say(const char *what, long value);

/* These print the answers of clGetProgramInfo() and of clGetKernelInfo(). */
void show_program_info(cl_program program);
void show_kernel_info(cl_program program, cl_kernel kernel);

/* Prints all about a program, and about its build on each device. */
void show_program(cl_program program);

/* Creates a kernel, and prints all about it and its arguments. `device` is an index into `devices`. */
void show_kernel(cl_program program, const char *name, cl_uint device);

#endif
