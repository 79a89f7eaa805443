// Verlitz as a library.
#ifndef VERLITZ_H
#define VERLITZ_H

const char *verlitz_version(void);

#endif
