agents:
  secrets:
    description: Denies private keys and credential files, in the project and the home folder.
    rules:
      - pattern: "*"
        action: deny
        reason: A dotenv file holds secrets.
        when:
          path:
            - .env
            - .env.*
            - "!.env*.example"
            - "!.env*.sample"
            - "!.env*.template"
            - "!.env*.dist"
      - pattern: "*"
        action: deny
        reason: This is a private key.
        when:
          path:
            # A .pem file counts as a key unless its name or its place says that it is public.
            - "*.pem"
            - "!*cert*.pem"
            - "!*crt*.pem"
            - "!*chain*.pem"
            - "!*bundle*.pem"
            - "!*root*.pem"
            - "!ca.pem"
            - "!ca[-_.]*.pem"
            - "!*[-_.]ca.pem"
            - "!*CA.pem"
            - "!//etc/ssl/certs"
            - "!//etc/pki/ca-trust"
            - "!//etc/ca-certificates"
            - "*key*.pem"
            - "*priv*.pem"
            - "!*pubkey*.pem"
            - "!*public*.pem"
            - "!*[-_.]pub.pem"
            - "*.key"
            - "*.p12"
            - "*.pfx"
            - "*.ppk"
            - "*.jks"
            - id_rsa
            - id_dsa
            - id_ecdsa
            - id_ecdsa_sk
            - id_ed25519
            - id_ed25519_sk
      - pattern: "*"
        action: deny
        reason: This folder holds private keys.
        when:
          path:
            - ~/.ssh
            - "!~/.ssh/*.pub"
            - "!~/.ssh/known_hosts*"
            - "!~/.ssh/config"
            - "!~/.ssh/config.d"
            - "!~/.ssh/allowed_signers"
            - "!~/.ssh/agent"
            - ~/.gnupg/private-keys-v1.d
            - ~/.gnupg/secring.gpg
      - pattern: "*"
        action: deny
        reason: This file holds credentials.
        when:
          path:
            - .netrc
            - .git-credentials
            - .pypirc
            - .pgpass
            - .vault-token
            - credentials.json
            - client_secret*.json
            - service-account*.json
            - "**/.aws/credentials"
            - ~/.npmrc
            - ~/.my.cnf
            - ~/.aws/credentials
            - ~/.aws/sso/cache
            - ~/.aws/cli/cache
            - ~/.azure
            - ~/.config/gcloud
            - ~/.config/gh/hosts.yml
            - ~/.config/git/credentials
            - ~/.docker/config.json
            - ~/.kube/config
            - ~/.cargo/credentials
            - ~/.cargo/credentials.toml
            - ~/.gem/credentials
            - ~/.terraform.d/credentials.tfrc.json
            - ~/.cache/huggingface/token
            - ~/.claude/.credentials.json
            - ~/.codex/auth.json
            - ~/.gemini/oauth_creds.json
            - ~/.local/share/opencode/auth.json
            - ~/.local/share/keyrings
            - ~/.password-store
