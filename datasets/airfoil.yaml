title: Airfoil Self-Noise
credit: T. Brooks, D. Pope, M. Marcolini
licence: CC BY 4.0
folder: airfoil
parts:
  - any_of:
      - name: airfoil_self_noise.dat
        sha256: [74c75fd71783f1e6b71f8a622b993dc592897a97cd689c5090a07147a1b097b3]
        sources:
          - url: https://archive.ics.uci.edu/static/public/291/airfoil+self+noise.zip
            member: airfoil_self_noise.dat
columns: [frequency, angle_of_attack, chord_length, velocity, displacement_thickness,
  sound_pressure_level]
caveats:
  - The rows are frequency sweeps over only 106 settings of angle, chord and velocity.
