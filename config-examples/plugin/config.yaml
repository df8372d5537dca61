# Uses the components and the function of plant.ts: tiffin run --plugin ./plant.ts ./config.yaml
input:
  ramp: { to: 100, step: 5 }

pipeline:
  processors:
    - deadband: { width: 50 }
    - mapping: root = "%v °F".format(fahrenheit(this.celsius))

output:
  label_printer: { device: ./labels.txt }
