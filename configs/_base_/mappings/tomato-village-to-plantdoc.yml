# Scores a model trained on Tomato-Village on PlantDoc.
# Each line is PLANTDOC CLASS: TOMATO-VILLAGE CLASS. A class with no counterpart is left out.
Tomato leaf late blight: Late_blight
# Tomato-Village names these two classes, but its published labels hold no box of either.
Tomato Early blight leaf: Early_blight
Tomato leaf: Healthy

Tomato Septoria leaf spot:
Tomato leaf bacterial spot:
Tomato leaf mosaic virus:
Tomato leaf yellow virus:
Tomato mold leaf:
Tomato two spotted spider mites leaf:

# Other crops
Apple Scab Leaf:
Apple leaf:
Apple rust leaf:
Bell_pepper leaf:
Bell_pepper leaf spot:
Blueberry leaf:
Cherry leaf:
Corn Gray leaf spot:
Corn leaf blight:
Corn rust leaf:
Peach leaf:
Potato leaf:
Potato leaf early blight:
Potato leaf late blight:
Raspberry leaf:
Soyabean leaf:
Soybean leaf:
Squash Powdery mildew leaf:
Strawberry leaf:
grape leaf:
grape leaf black rot:
