# The language stage.
