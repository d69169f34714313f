agents:
  destructive:
    description: Denies wiping the home folder, the root or a disk.
    rules:
      - pattern: "*"
        action: deny
        reason: This would wipe the home folder or the root.
        when:
          command: ["rm * /", "rm * ~", "rm * ~/"]
