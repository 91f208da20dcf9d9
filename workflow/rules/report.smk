rule figures:
    """Every figure."""
    input:
        lambda wildcards: figure_files(exhibits()),


rule site:
    """Every result."""
    input:
        lambda wildcards: files_of(exhibits()),
