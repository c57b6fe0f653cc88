# One row per CUDA release, oldest first.
#
#   driver      the first Linux driver of this CUDA version, or only its branch
#   floor       the lowest driver that runs this runtime, if lower (minor-version compatibility)
#   ptx         the PTX ISA that the toolkit writes and that its driver compiles
#   sms         the oldest and newest architecture that the toolkit builds for
#   zstd        its driver is the first to unpack GPU code that is compressed with zstd
- {cuda: 8.0, driver: 367.48, ptx: 5.0, sms: [20, 62], sources: [cuda-notes, ptx-isa, cuda-jl]}
- {cuda: 9.0, driver: 384.81, ptx: 6.0, sms: [30, 70], sources: [cuda-notes, ptx-isa, cuda-jl]}
- {cuda: 9.1, driver: 390.46, ptx: 6.1, sms: [30, 72], sources: [cuda-notes, ptx-isa, cuda-jl]}
- {cuda: 9.2, driver: 396.26, ptx: 6.2, sms: [30, 72], sources: [cuda-notes, ptx-isa, cuda-jl]}
- {cuda: 10.0, driver: 410.48, ptx: 6.3, sms: [30, 75], sources: [cuda-notes, ptx-isa, cuda-jl]}
- {cuda: 10.1, driver: 418.39, ptx: 6.4, sms: [30, 75], sources: [cuda-notes, ptx-isa, cuda-jl]}
- {cuda: 10.2, driver: 440.33, ptx: 6.5, sms: [30, 75], sources: [cuda-notes, ptx-isa, cuda-jl]}
- {cuda: 11.0, driver: 450.51.05, floor: 450.36.06, ptx: 7.0, sms: [35, 80], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 11.1, driver: 455.23, floor: 450.80.02, ptx: 7.1, sms: [35, 86], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 11.2, driver: 460.27.03, floor: 450.80.02, ptx: 7.2, sms: [35, 86], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 11.3, driver: 465.19.01, floor: 450.80.02, ptx: 7.3, sms: [35, 86], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 11.4, driver: 470.42.01, floor: 450.80.02, ptx: 7.4, sms: [35, 87], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 11.5, driver: 495.29.05, floor: 450.80.02, ptx: 7.5, sms: [35, 87], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 11.6, driver: 510.39.01, floor: 450.80.02, ptx: 7.6, sms: [35, 87], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 11.7, driver: 515.43.04, floor: 450.80.02, ptx: 7.7, sms: [35, 87], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 11.8, driver: 520.61.05, floor: 450.80.02, ptx: 7.8, sms: [35, 90], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 12.0, driver: 525.60.13, ptx: 8.0, sms: [50, 90], sources: [cuda-notes, ptx-isa, cuda-jl]}
- {cuda: 12.1, driver: 530.30.02, floor: 525.60.13, ptx: 8.1, sms: [50, 90], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 12.2, driver: 535.54.03, floor: 525.60.13, ptx: 8.2, sms: [50, 90], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 12.3, driver: 545.23.06, floor: 525.60.13, ptx: 8.3, sms: [50, 90], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 12.4, driver: 550.54.14, floor: 525.60.13, ptx: 8.4, sms: [50, 90], zstd: true, sources: [rapids, cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 12.5, driver: 555.42.02, floor: 525.60.13, ptx: 8.5, sms: [50, 90], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 12.6, driver: 560.28.03, floor: 525.60.13, ptx: 8.5, sms: [50, 90], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
# Driver 565 reports 12.7, which had no public toolkit.
- {cuda: 12.7, driver: 565, floor: 525.60.13, ptx: 8.6, sms: [50, 90], sources: [ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 12.8, driver: 570.26, floor: 525.60.13, ptx: 8.7, sms: [50, 120], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 12.9, driver: 575.51.03, floor: 525.60.13, ptx: 8.8, sms: [50, 121], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 13.0, driver: 580.65.06, ptx: 9.0, sms: [75, 121], sources: [cuda-notes, ptx-isa, cuda-jl]}
- {cuda: 13.1, driver: 590.44.01, floor: 580.65.06, ptx: 9.1, sms: [75, 121], sources: [cuda-notes, ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 13.2, driver: 595, floor: 580.65.06, ptx: 9.2, sms: [75, 121], sources: [ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 13.3, driver: 610, floor: 580.65.06, ptx: 9.3, sms: [75, 121], sources: [ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 13.4, driver: 615, floor: 580.65.06, ptx: 9.4, sms: [75, 121], sources: [ptx-isa, cuda-jl, minor-compatibility]}
- {cuda: 13.5, driver: 620, floor: 580.65.06, ptx: 9.5, sms: [75, 121], sources: [driver-620, minor-compatibility]}
