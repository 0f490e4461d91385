FROM python:3.14-slim-trixie AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/sluiceway \
 && /opt/sluiceway/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.14-slim-trixie
COPY --from=build /opt/sluiceway /opt/sluiceway
RUN useradd --uid 10001 --create-home sluiceway \
 && install -d -o sluiceway -g sluiceway -m 700 /data /cache
ENV PATH=/opt/sluiceway/bin:$PATH \
    SLUICEWAY_DATA=/data \
    XDG_CACHE_HOME=/cache \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME ["/data", "/cache"]
EXPOSE 8000 4317
CMD ["sluiceway", "up", "--host", "0.0.0.0", "--grpc-port", "4317"]
