# Debian 12 brings Python 3.11 and Redis 7.0.
FROM node:22-bookworm
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium python3-venv redis-server \
    && rm -rf /var/lib/apt/lists/*

# Outside the project's folder, whose own .venv may belong to the host.
# Anyone may write there, since the user's id is changed to match the host's.
RUN python3 -m venv /opt/venv && chmod -R a+rwX /opt/venv
ENV PATH=/opt/venv/bin:$PATH
