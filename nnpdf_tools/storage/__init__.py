"""Files on disk: atomic writes, locks, digests, HDF5, and the folders of installed inputs."""
