# Grid worlds: map → random walks → embeddings → 3D view, rooms, routes and options.


include: "world_entries.smk"


rule worlds:
    """Embed each grid world by random walks, with its 3D view, rooms, routes and options."""
    input:
        files_of([exhibit for exhibit in EXHIBITS if exhibit.stage == "worlds"]),


rule world_map:
    output:
        map=f"{WORLD}/map.parquet",
    log:
        f"{LOGS}/world_map/{{name}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(world_need(world_needs.map_mb)),
        runtime=growing(5),
    params:
        code=code("world_map.py"),
        settings=settings(WORLDS, *world_settings.Source.model_fields),
        map=lambda wildcards: WORLD_FILES[wildcards.name],
    script:
        "../scripts/world_map.py"


rule world_cells:
    input:
        map=f"{WORLD}/map.parquet",
    output:
        cells=f"{WORLD}/cells.parquet",
    log:
        f"{LOGS}/world_cells/{{name}}.log",
    conda:
        ENVIRONMENT
    threads: world_need(world_needs.threads)
    resources:
        mem_mb=growing(world_need(world_needs.embedding_mb)),
        runtime=growing(world_need(world_needs.minutes)),
    params:
        code=code("world_cells.py"),
        settings=settings(WORLDS, *world_settings.Walks.model_fields),
        seed=lambda wildcards: WORLDS[wildcards.name].seeds[0],
    script:
        "../scripts/world_cells.py"


rule world_view:
    input:
        map=f"{WORLD}/map.parquet",
        cells=f"{WORLD}/cells.parquet",
    output:
        view=f"{WORLD}/view.parquet",
    log:
        f"{LOGS}/world_view/{{name}}.log",
    conda:
        ENVIRONMENT
    threads: world_need(world_needs.threads)
    resources:
        mem_mb=growing(world_need(world_needs.embedding_mb)),
        runtime=growing(world_need(world_needs.minutes)),
    params:
        code=code("world_view.py"),
        settings=settings(WORLDS, *world_settings.View.model_fields),
    script:
        "../scripts/world_view.py"


rule world_controls:
    input:
        map=f"{WORLD}/map.parquet",
        cells=f"{WORLD}/cells.parquet",
    output:
        controls=f"{WORLD}/controls.parquet",
        angles=f"{WORLD}/angles.parquet",
        measures=f"{WORLD}/controls_measures.parquet",
    log:
        f"{LOGS}/world_controls/{{name}}.log",
    conda:
        ENVIRONMENT
    threads: world_need(world_needs.threads)
    resources:
        mem_mb=growing(world_need(world_needs.controls_mb)),
        runtime=growing(world_need(world_needs.minutes_for_all_seeds)),
    params:
        code=code("world_controls.py"),
        settings=settings(WORLDS, *world_settings.Runs.model_fields),
        rooms=lambda wildcards: "rooms" in WORLD_PARTS[wildcards.name],
    script:
        "../scripts/world_controls.py"


rule world_rooms:
    input:
        map=f"{WORLD}/map.parquet",
        cells=f"{WORLD}/cells.parquet",
    output:
        rooms=f"{WORLD}/rooms.parquet",
        measures=f"{WORLD}/rooms_measures.parquet",
    log:
        f"{LOGS}/world_rooms/{{name}}.log",
    conda:
        ENVIRONMENT
    threads: world_need(world_needs.threads)
    resources:
        mem_mb=growing(world_need(world_needs.rooms_mb)),
        runtime=growing(world_need(world_needs.minutes_for_all_seeds)),
    params:
        code=code("world_rooms.py"),
        settings=settings(WORLDS, "seeds", *world_settings.Walks.model_fields),
    script:
        "../scripts/world_rooms.py"


rule world_routes:
    input:
        map=f"{WORLD}/map.parquet",
        cells=f"{WORLD}/cells.parquet",
    output:
        routes=f"{WORLD}/routes.parquet",
        route=f"{WORLD}/route.parquet",
        measures=f"{WORLD}/routes_measures.parquet",
    log:
        f"{LOGS}/world_routes/{{name}}.log",
    conda:
        ENVIRONMENT
    threads: world_need(world_needs.threads)
    resources:
        mem_mb=growing(world_need(world_needs.seeds_mb)),
        runtime=growing(world_need(world_needs.minutes_for_all_seeds)),
    params:
        code=code("world_routes.py"),
        settings=settings(WORLDS, "seeds", *world_settings.Walks.model_fields),
    script:
        "../scripts/world_routes.py"


rule world_options:
    input:
        map=f"{WORLD}/map.parquet",
        cells=f"{WORLD}/cells.parquet",
        rooms=f"{WORLD}/rooms.parquet",
    output:
        options=f"{WORLD}/options.parquet",
        measures=f"{WORLD}/options_measures.parquet",
    log:
        f"{LOGS}/world_options/{{name}}.log",
    conda:
        ENVIRONMENT
    threads: world_need(world_needs.threads)
    resources:
        mem_mb=growing(world_need(world_needs.seeds_mb)),
        runtime=growing(world_need(world_needs.minutes_for_all_seeds)),
    params:
        code=code("world_options.py"),
        settings=settings(WORLDS, "seeds", *world_settings.Walks.model_fields),
    script:
        "../scripts/world_options.py"


rule world_view_figures:
    input:
        map=f"{WORLD}/map.parquet",
        view=f"{WORLD}/view.parquet",
    output:
        world_figures("view"),
    log:
        f"{LOGS}/world_view_figures/{{name}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(world_need(world_needs.map_mb)),
        runtime=growing(5),
    params:
        code=code("world_figures.py"),
    script:
        "../scripts/world_figures.py"


use rule world_view_figures as world_controls_figures with:
    input:
        map=f"{WORLD}/map.parquet",
        controls=f"{WORLD}/controls.parquet",
        angles=f"{WORLD}/angles.parquet",
    output:
        world_figures("controls"),
    log:
        f"{LOGS}/world_controls_figures/{{name}}.log",


use rule world_view_figures as world_rooms_figures with:
    input:
        map=f"{WORLD}/map.parquet",
        rooms=f"{WORLD}/rooms.parquet",
    output:
        world_figures("rooms"),
    log:
        f"{LOGS}/world_rooms_figures/{{name}}.log",


use rule world_view_figures as world_routes_figures with:
    input:
        map=f"{WORLD}/map.parquet",
        route=f"{WORLD}/route.parquet",
        routes=f"{WORLD}/routes.parquet",
    output:
        world_figures("routes"),
    log:
        f"{LOGS}/world_routes_figures/{{name}}.log",


use rule world_view_figures as world_options_figures with:
    input:
        options=f"{WORLD}/options.parquet",
    output:
        world_figures("options"),
    log:
        f"{LOGS}/world_options_figures/{{name}}.log",
