_base_ = "pld-comparison.py"

title = "PLD-YOLO and its baselines on PlantDoc, without fine-tuning"
external = dict(plantdoc=dict(class_map="tomato-village-to-plantdoc"))
notes = [
    "PlantDoc boxes whole leaves, while the lesion sets box lesions, and they share few classes. "
    "Scores on PlantDoc measure that mismatch as much as the models."
]
