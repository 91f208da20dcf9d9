# The examples. They apply only when no --configfile is given; README.md here lists every setting.
