# The share, and the command for init containers. Build it in the installed package, or in a checkout after `npm ci`:
#   docker build --file Containerfile --tag skillmount .
ARG BASE=docker.io/library/node:22-slim
FROM ${BASE}

# The share fetches with git. tini reaps the helpers that a stopped git leaves behind.
RUN { command -v git && command -v tini; } || { \
      apt-get update && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
      && rm -r /var/lib/apt/lists; }

COPY package.json /opt/skillmount/
COPY dist /opt/skillmount/dist
# Any uid may make the home in /var/lib/skillmount, and a new volume inherits that mode. ssh needs an account.
RUN chmod -R a+rX /opt/skillmount && chmod a+x /opt/skillmount/dist/cli/main.cjs \
    && ln -s /opt/skillmount/dist/cli/main.cjs /usr/local/bin/skillmount \
    && mkdir -p -m 1777 /var/lib/skillmount /run/skills \
    && echo 'skillmount:x:10001:10001::/var/lib/skillmount:/bin/sh' >> /etc/passwd

USER 10001:10001
ENV SKILLMOUNT_HOME=/var/lib/skillmount/home
EXPOSE 4918
ENTRYPOINT ["tini", "--", "skillmount"]
CMD ["serve", "--listen", "0.0.0.0:4918"]
