id: amc_zoo_classify
label: AMC Zoo Classify
category: '[amc_zoo]'

parameters:
- id: sample_rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: frequency
  label: Centre Frequency (Hz)
  dtype: real
  default: '0'
- id: options
  label: Options
  dtype: string
  default: ''
- id: executable
  label: Executable
  dtype: string
  default: amc-zoo

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: message
  id: signals
  optional: true

asserts:
- ${ sample_rate > 0 }

templates:
  imports: import amc_zoo_classify
  make: amc_zoo_classify.Classify(${sample_rate}, ${frequency}, ${options}, ${executable})

documentation: |-
  Detects and classifies the signals in its input, and publishes a dictionary for each.
  A centre frequency of 0 is unknown. Options are those of `amc-zoo classify`, such as --devices devices.json.

file_format: 1
