cores: all
# `code` is left out: it judges scripts by file time, and each rule's params hash its code instead.
rerun-triggers: [mtime, params, input, software-env]
rerun-incomplete: true
# A stage that cannot run, such as a language model with no network, does not stop the others.
keep-going: true
scheduler: greedy
