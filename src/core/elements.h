// The chemical elements, by atomic number.
#pragma once

enum { VZ_LAST_ELEMENT = 103 };

const char *vz_element_symbol(int element);
double vz_element_mass(int element); // standard atomic weight in u

// The element with this symbol, in any case, or 0.
int vz_element_find(const char *symbol);
