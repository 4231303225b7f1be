"""The classes of public data sets, in the order of their labels."""

CLASSES_2016 = ("8PSK", "AM-DSB", "AM-SSB", "BPSK", "CPFSK", "GFSK", "PAM4", "QAM16", "QAM64", "QPSK", "WBFM")
# The order of the file's one-hot columns. The classes.txt that ships with the file is wrong.
CLASSES_2018 = (
    *("OOK", "4ASK", "8ASK", "BPSK", "QPSK", "8PSK", "16PSK", "32PSK", "16APSK", "32APSK", "64APSK", "128APSK"),
    *("16QAM", "32QAM", "64QAM", "128QAM", "256QAM"),
    *("AM-SSB-WC", "AM-SSB-SC", "AM-DSB-WC", "AM-DSB-SC", "FM", "GMSK", "OQPSK"),
)

# A HisarMod2019.1 label is 10 times the index within a family, plus the index of that family.
_HISARMOD_FAMILIES = (
    "BPSK QPSK 8PSK 16PSK 32PSK 64PSK",
    "4QAM 8QAM 16QAM 32QAM 64QAM 128QAM 256QAM",
    "2FSK 4FSK 8FSK 16FSK",
    "4PAM 8PAM 16PAM",
    "AM-DSB AM-DSB-SC AM-USB AM-LSB FM PM",
)
HISARMOD_CLASSES = {
    10 * index + family: name
    for family, names in enumerate(_HISARMOD_FAMILIES)
    for index, name in enumerate(names.split())
}
