rule figures:
    """Every figure."""
    input:
        figure_files(EXHIBITS),


rule site:
    """Every result."""
    input:
        files_of(EXHIBITS),
