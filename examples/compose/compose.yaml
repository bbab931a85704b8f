# A share that fetches on a miss, and an agent that has no git credentials. See docs/guides/containers.md.
x-hardened: &hardened
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

services:
  skills:
    <<: *hardened
    image: skillmount
    user: "10001:10001"
    command:
      [serve, --listen, /run/skills/share.sock, --max-size, 5G, --pull, "${SKILL_SOURCES:?such as github.com/acme}"]
    environment:
      # git's login for private sources. Only the share has it.
      GIT_TOKEN: ${GIT_TOKEN:-}
      GIT_CONFIG_COUNT: "1"
      GIT_CONFIG_KEY_0: credential.helper
      GIT_CONFIG_VALUE_0: '!f() { echo username=x-access-token; echo "password=$$GIT_TOKEN"; }; f'
    volumes:
      - cache:/var/lib/skillmount
      - socket:/run/skills
    restart: unless-stopped

  agent:
    <<: *hardened
    # Your image, with git, skillmount and the agent in it.
    image: ${AGENT_IMAGE:-my-agent}
    user: ${AGENT_USER:?the uid and gid that own the checkout}
    depends_on: [skills]
    # The agent works in a clone of its own, since a link can point at only one machine's mount point.
    entrypoint: [sh, -ec, 'git clone --quiet /checkout /tmp/work; cd /tmp/work; skillmount place; exec "$$@"', sh]
    command: [claude]
    environment:
      HOME: /tmp
      SKILLMOUNT_HOME: /tmp/skillmount
      SKILLMOUNT_FROM: unix:/run/skills/share.sock
      SKILLMOUNT_TOKEN: ${AGENT_TOKEN:-}
      SKILLMOUNT_SHARE_ONLY: "1"
    tmpfs: ["/tmp:exec,mode=1777"]
    volumes:
      - ${CHECKOUT:?the path of your project}:/checkout:ro
      - socket:/run/skills:ro

volumes:
  cache:
  socket:
