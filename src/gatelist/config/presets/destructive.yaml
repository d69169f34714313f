agents:
  destructive:
    description: Denies wiping the home folder, the root or a disk.
    rules:
      # A command that starts with a star is matched by its literal text alone. So these two rules
      # go by the path, and do not ask about every `rm` that holds a variable.
      - pattern: "*"
        action: deny
        reason: This would wipe the home folder or the system.
        when:
          command:
            - "*rm -[rR] *"
            - "*rm --r*"
            - "*find * -delete *"
            - "*find * -exec* rm *"
            - "*chmod -R *"
            - "*chown -R *"
            - "*chmod --recursive *"
            - "*chown --recursive *"
          path: # each of these folders itself, and nothing in it
            - //
            - "!//*"
            - //bin
            - //boot
            - //etc
            - //home
            - //lib
            - //usr
            - //var
            - //Library
            - //System
            - //Users
            - "!//*/*"
            - "~"
            - "!~/*"
      - pattern: "*"
        action: deny
        reason: This would empty the home folder or the root.
        when:
          command:
            - "*rm -[rR] [*] *"
            - "*rm -[rR] .[*] *"
            - "*rm -[rR] *[ /][*] *"
            - "*rm -[rR] *[ /].[*] *"
            - "*rm --r*[ /][*] *"
          path: [//*, "!//*/*", ~/*, "!~/*/*"]
      - pattern: tools:write
        action: deny
        reason: This would overwrite a disk.
        when:
          path: [//dev/sd*, //dev/hd*, //dev/vd*, //dev/xvd*, //dev/nvme*, //dev/mmcblk*, //dev/disk*, //dev/rdisk*, //dev/mapper]
      - pattern: "*"
        action: deny
        reason: This would wipe a disk.
        when:
          command:
            - mkfs* /dev/*
            - mke2fs* /dev/*
            - mkswap* /dev/*
            - newfs* /dev/*
            - shred* /dev/*
            - blkdiscard ?*
            - wipefs -a *
            - wipefs --all *
            - sgdisk -[zZo] *
            - sgdisk --zap*
            - parted * mklabel *
            - cryptsetup luksFormat *
            - nvme format *
            - diskutil erase*
            - diskutil zeroDisk *
            - diskutil secureErase *
