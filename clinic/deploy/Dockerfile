FROM python:3.15-slim-trixie AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/diascreen UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --no-editable

FROM python:3.15-slim-trixie
RUN useradd --uid 10001 diascreen && install -d -o diascreen -g diascreen -m 700 /data /backups
COPY --from=build /opt/diascreen /opt/diascreen
ENV PATH=/opt/diascreen/bin:$PATH DIASCREEN_DATA=/data PYTHONUNBUFFERED=1
USER 10001
CMD ["diascreen", "--help"]
