#include "core/elements.h"

// Weights: IUPAC 2013; the longest-lived isotope where an element has no standard weight.
static const struct {
    char symbol[3];
    double mass;
} elements[VZ_LAST_ELEMENT + 1] = {
    {"X", 0},          {"H", 1.008},        {"He", 4.002602},  {"Li", 6.94},
    {"Be", 9.0121831}, {"B", 10.81},        {"C", 12.011},     {"N", 14.007},
    {"O", 15.999},     {"F", 18.998403163}, {"Ne", 20.1797},   {"Na", 22.98976928},
    {"Mg", 24.305},    {"Al", 26.9815385},  {"Si", 28.085},    {"P", 30.973761998},
    {"S", 32.06},      {"Cl", 35.45},       {"Ar", 39.948},    {"K", 39.0983},
    {"Ca", 40.078},    {"Sc", 44.955908},   {"Ti", 47.867},    {"V", 50.9415},
    {"Cr", 51.9961},   {"Mn", 54.938044},   {"Fe", 55.845},    {"Co", 58.933194},
    {"Ni", 58.6934},   {"Cu", 63.546},      {"Zn", 65.38},     {"Ga", 69.723},
    {"Ge", 72.630},    {"As", 74.921595},   {"Se", 78.971},    {"Br", 79.904},
    {"Kr", 83.798},    {"Rb", 85.4678},     {"Sr", 87.62},     {"Y", 88.90584},
    {"Zr", 91.224},    {"Nb", 92.90637},    {"Mo", 95.95},     {"Tc", 97.90721},
    {"Ru", 101.07},    {"Rh", 102.90550},   {"Pd", 106.42},    {"Ag", 107.8682},
    {"Cd", 112.414},   {"In", 114.818},     {"Sn", 118.710},   {"Sb", 121.760},
    {"Te", 127.60},    {"I", 126.90447},    {"Xe", 131.293},   {"Cs", 132.90545196},
    {"Ba", 137.327},   {"La", 138.90547},   {"Ce", 140.116},   {"Pr", 140.90766},
    {"Nd", 144.242},   {"Pm", 144.91276},   {"Sm", 150.36},    {"Eu", 151.964},
    {"Gd", 157.25},    {"Tb", 158.92535},   {"Dy", 162.500},   {"Ho", 164.93033},
    {"Er", 167.259},   {"Tm", 168.93422},   {"Yb", 173.054},   {"Lu", 174.9668},
    {"Hf", 178.49},    {"Ta", 180.94788},   {"W", 183.84},     {"Re", 186.207},
    {"Os", 190.23},    {"Ir", 192.217},     {"Pt", 195.084},   {"Au", 196.966569},
    {"Hg", 200.592},   {"Tl", 204.38},      {"Pb", 207.2},     {"Bi", 208.98040},
    {"Po", 208.98243}, {"At", 209.98715},   {"Rn", 222.01758}, {"Fr", 223.01974},
    {"Ra", 226.02541}, {"Ac", 227.02775},   {"Th", 232.0377},  {"Pa", 231.03588},
    {"U", 238.02891},  {"Np", 237.04817},   {"Pu", 244.06421}, {"Am", 243.06138},
    {"Cm", 247.07035}, {"Bk", 247.07031},   {"Cf", 251.07959}, {"Es", 252.0830},
    {"Fm", 257.09511}, {"Md", 258.09843},   {"No", 259.1010},  {"Lr", 262.110},
};

const char *vz_element_symbol(int element) {
    return elements[element].symbol;
}

double vz_element_mass(int element) {
    return elements[element].mass;
}

// 1 to 26 for a letter in either case, and 0 for anything else.
static int letter_of(char c) {
    const int lower = c | 0x20;
    return lower >= 'a' && lower <= 'z' ? lower - 'a' + 1 : 0;
}

static unsigned char by_letters[27][27];

__attribute__((constructor)) static void fill_by_letters(void) {
    for (int element = 1; element <= VZ_LAST_ELEMENT; element++) {
        const char *symbol = elements[element].symbol;
        by_letters[letter_of(symbol[0])][letter_of(symbol[1])] = (unsigned char)element;
    }
}

int vz_element_find(const char *symbol) {
    if (!symbol[0] || (symbol[1] && (!letter_of(symbol[1]) || symbol[2])))
        return 0;
    return by_letters[letter_of(symbol[0])][letter_of(symbol[1])];
}
