# One row per GPU architecture, oldest first.
#
#   cuda         the first toolkit in releases.yaml that builds for it
#   first, last  the driver branches that know it; no last means current
#   family       code with the suffix f runs on later members of the same family
#   tegra        an embedded GPU, whose driver is numbered apart and for which
#                NVIDIA promises no binary compatibility
- {sm: 20, generation: Fermi, cuda: 8.0, last: 390, sources: [ptx-isa, driver-matrix]}
- {sm: 21, generation: Fermi, cuda: 8.0, last: 390, sources: [ptx-isa, driver-matrix]}
- {sm: 30, generation: Kepler, cuda: 8.0, last: 470, sources: [ptx-isa, driver-matrix]}
- {sm: 32, generation: Kepler, cuda: 8.0, tegra: true, sources: [ptx-isa]}
- {sm: 35, generation: Kepler, cuda: 8.0, last: 470, sources: [ptx-isa, driver-matrix]}
- {sm: 37, generation: Kepler, cuda: 8.0, last: 470, sources: [ptx-isa, driver-matrix]}
- {sm: 50, generation: Maxwell, cuda: 8.0, last: 580, sources: [ptx-isa, driver-matrix]}
- {sm: 52, generation: Maxwell, cuda: 8.0, last: 580, sources: [ptx-isa, driver-matrix]}
- {sm: 53, generation: Maxwell, cuda: 8.0, tegra: true, sources: [ptx-isa, pytorch]}
- {sm: 60, generation: Pascal, cuda: 8.0, first: 367, last: 580, sources: [ptx-isa, driver-matrix]}
- {sm: 61, generation: Pascal, cuda: 8.0, first: 367, last: 580, sources: [ptx-isa, driver-matrix]}
- {sm: 62, generation: Pascal, cuda: 8.0, tegra: true, sources: [ptx-isa, pytorch]}
- {sm: 70, generation: Volta, cuda: 9.0, first: 384, last: 580, sources: [ptx-isa, driver-matrix]}
- {sm: 72, generation: Volta, cuda: 9.1, tegra: true, sources: [ptx-isa, pytorch]}
- {sm: 75, generation: Turing, cuda: 10.0, first: 410, sources: [ptx-isa, driver-matrix]}
- {sm: 80, generation: Ampere, cuda: 11.0, first: 450, sources: [ptx-isa, driver-matrix]}
- {sm: 86, generation: Ampere, cuda: 11.1, first: 455, sources: [ptx-isa, driver-matrix]}
- {sm: 87, generation: Ampere, cuda: 11.4, tegra: true, sources: [ptx-isa, pytorch]}
- {sm: 88, generation: Ampere, cuda: 13.0, tegra: true, sources: [ptx-isa]}
- {sm: 89, generation: Ada, cuda: 11.8, first: 520, sources: [ptx-isa, driver-matrix]}
- {sm: 90, generation: Hopper, cuda: 11.8, first: 520, sources: [ptx-isa, driver-matrix]}
- {sm: 100, generation: Blackwell, cuda: 12.8, first: 570, family: 100, sources: [ptx-isa, driver-matrix]}
- {sm: 101, generation: Blackwell, cuda: 12.8, tegra: true, family: 110, sources: [ptx-isa, pytorch]}
- {sm: 103, generation: Blackwell, cuda: 12.9, first: 575, family: 100, sources: [ptx-isa, driver-matrix]}
- {sm: 107, generation: Rubin, cuda: 13.4, first: 615, family: 100, sources: [ptx-isa, driver-matrix]}
- {sm: 110, generation: Blackwell, cuda: 13.0, tegra: true, family: 110, sources: [ptx-isa, pytorch]}
- {sm: 120, generation: Blackwell, cuda: 12.8, first: 570, family: 120, sources: [ptx-isa, driver-matrix]}
- {sm: 121, generation: Blackwell, cuda: 12.9, first: 575, family: 120, sources: [ptx-isa, driver-matrix]}
