# What a job asks a scheduler for. A need is a number or a function of the wildcards.

import math


def growing(need):
    def request(wildcards, attempt):
        return math.ceil((need(wildcards) if callable(need) else need) * 2 ** (attempt - 1))

    return request
