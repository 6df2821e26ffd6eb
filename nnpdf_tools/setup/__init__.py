"""From a card to setup.h5: find the inputs, cut the data, and pack the tables."""
