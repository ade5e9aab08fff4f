# Settings belong in params.yaml. Each stage depends on its own file in data/sources, which
# holds a digest of what DVC cannot see: the audio, the stage's code and its libraries.
stages:
  sources:
    cmd: emodsc stage sources
    always_changed: true
    outs: [data/sources]

  catalog:
    cmd: emodsc stage catalog
    deps: [data/sources/catalog.json]
    outs: [data/catalog.parquet]

  dataset:
    cmd: emodsc stage dataset
    deps: [data/sources/dataset.json, data/catalog.parquet]
    params: [datasets]
    outs: [data/datasets]

  plan:
    cmd: emodsc stage plan
    deps: [data/sources/plan.json]
    outs: [data/plan.json]

  features:
    cmd: emodsc stage features
    deps: [data/sources/features.json, data/catalog.parquet, data/datasets, data/plan.json]
    outs: [features]

  card:
    cmd: emodsc stage card
    deps: [data/sources/card.json, data/catalog.parquet, data/datasets]
    outs: [reports/data-card.html]

  tune:
    foreach: ${experiments}
    do:
      cmd: emodsc stage tune ${key}
      deps:
        - data/sources/tune/${key}.json
        - data/datasets/${item.dataset}.parquet
        - features/index/${key}.json
      params:
        - experiments.${key}
      outs:
        - data/tuned/${key}.json

  train:
    foreach: ${experiments}
    do:
      cmd: emodsc stage train ${key}
      deps:
        - data/sources/train/${key}.json
        - data/tuned/${key}.json
        - data/datasets/${item.dataset}.parquet
        - features/index/${key}.json
      params:
        - experiments.${key}
      outs:
        - models/${key}

  evaluate:
    foreach: ${experiments}
    do:
      cmd: emodsc stage evaluate ${key}
      deps:
        - data/sources/evaluate/${key}.json
        - data/datasets/${item.dataset}.parquet
        - features/index/${key}.json
        - models/${key}
      outs:
        - reports/${key}/predictions.parquet
        - data/results/${key}.json
      metrics:
        - reports/${key}/metrics.json: {cache: false}
      plots:
        - reports/${key}/test/confusion.json: &confusion
            {cache: false, template: confusion, x: predicted, y: actual}
        - reports/${key}/validation/confusion.json: *confusion
        - reports/${key}/test/classes.json: &recalls
            {cache: false, template: bar_horizontal, x: score, y: name, x_label: recall or CCC}
        - reports/${key}/validation/classes.json: *recalls
        - reports/${key}/test/groups.json:
            {cache: false, template: bar_horizontal, x: score, y: group, x_label: UAR or CCC}
        - reports/${key}/train/curve.json: {cache: false, x: epoch, y: train_loss}
        - reports/${key}/validation/curve.json:
            {cache: false, x: epoch, y: score, y_label: UAR or CCC}

  report:
    cmd: emodsc stage report
    deps: [data/sources/report.json, data/results, data/catalog.parquet]
    params: [experiments]
    outs: [reports/index.html]
