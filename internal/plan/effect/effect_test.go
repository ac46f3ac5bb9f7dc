package effect

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// commandsOf splits a table in which commands are parted by line ends and by " · ".
func commandsOf(table string) []string {
	return strings.Split(strings.ReplaceAll(strings.TrimSpace(table), " · ", "\n"), "\n")
}

const verifying = `
go test ./internal/deploy/... · go vet ./... · go build -o bin/x ./cmd/x · go mod verify · go test -run TestDrop .
go run honnef.co/go/tools/cmd/staticcheck@latest ./... · gofmt -l . · test -z "$(gofmt -l .)" · golangci-lint run
cargo test rollback · cargo -q test rollback · cargo +nightly clippy -- -D warnings · cargo build --release
cargo fmt --all -- --check · cargo nextest run · cargo build -p deploy · cargo doc --no-deps · cargo deny check
make · make lint test · make -C deploy test · make -j 4 all test · make test-migrations · make test TEST=deploy
make ci · make docs · make check-fmt · make fmt-check · just test · rake spec · tox -e py312,lint · nox -s tests
npm test · npm t · npm run type-check · npm run test:deploy · npm run build:prod · npm test -- --watchAll=false
npm run format:check · npm audit · npm --prefix web run lint · npm run ci · npm test -- reset-password
pnpm --filter deploy test · pnpm -w build · pnpm exec tsc --noEmit · pnpm vitest run · yarn workspace web test
bun test · bun run typecheck · deno task test · deno lint · npx -y prettier --check . · npx prisma validate
npx prisma migrate status · npx playwright test e2e/deploy.spec.ts · npx cypress run · npx vite build
npx jest deploy · node --test · node --check a.js · node --import tsx --test src/a.test.ts · turbo run build test
npx nx run-many -t lint test · nx test web · ./node_modules/.bin/eslint . · npx @biomejs/biome check .
pytest -k "deploy and rollback" · python3 -m pytest -x · uv run --extra dev pytest tests/test_migrate.py
poetry run mypy . · python manage.py check --deploy · python manage.py makemigrations --check · ./manage.py test
ruff check deploy · ruff format --check . · black --check . · python -c "import shop.cart; print('ok')"
coverage run -m pytest · pre-commit run --all-files · alembic check · .venv/bin/pytest · python -m build
bundle exec rspec spec/models · bin/rails test · bin/rails db:migrate:status · php artisan test · vendor/bin/phpunit
./gradlew clean build · ./gradlew :app:testDebugUnitTest --tests Deploy · ./gradlew ktlintCheck · mvn -q verify
dotnet test · dotnet format --verify-no-changes · mix test · mix format --check-formatted · mix compile · swift test
flutter analyze · ctest --test-dir build · cmake --build build · bazel test //... · gleam test · zig build test
xcodebuild -scheme App test · terraform validate · terraform -chdir=deploy plan · terraform fmt -check
helm lint charts/web · kubectl -n prod get pods · docker compose config -q · docker build -t app . · shopctl selftest
docker compose -f ci.yml run --rm -e CI=1 web pytest · docker compose run --rm tests · docker exec db pg_isready
./check.sh · sh ./second-try.sh · tools/check.sh --fast · ./scripts/test_deploy.sh · bash tests/rollback_test.sh
./test/rollback.sh · script/test · bash tests/deploy/run.sh · mix test --seed 0
./deploy/check.sh · python scripts/compare_totals.py data/a.csv · ./ci.sh lint · bash -n deploy.sh · shellcheck deploy.sh
cd web && CI=1 npm test · env CI=1 timeout 60 npm test · sh -c 'make lint && make test' · . .venv/bin/activate && pytest
make test 2>&1 | tail -20 · make test > /dev/null · make test | tee test.log · ! grep -rq "rm -rf" deploy/
test -f docs/api.md · [ "$(wc -l < a.go)" -lt 300 ] · git diff --exit-code · git -C sub status · sed -n 1,5p a.txt
find . -name '*.sh' -exec shellcheck {} + · git ls-files '*.go' | xargs gofmt -l · for f in a b; do test -f $f; done
curl -fsS -o /dev/null localhost:3000/health · curl -X GET localhost/api/deployments · command -v jq · shop --help
psql "$DB" -c 'SELECT count(*) FROM books' · sqlite3 shop.db .schema · redis-cli ping`

const doubtful = `
alembic downgrade -1 · npx prisma migrate deploy · docker compose down -v · pulumi up --yes · flyway clean
php artisan migrate:fresh --seed · bundle exec rails db:rollback · python manage.py flush --noinput · rake db:test:prepare
terraform apply -auto-approve · kubectl rollout restart deployment/web · kubectl -n test cordon node · helm uninstall test
frobnicate · frobnicate zap test · frobnicate --stage test zap · frobnicate -y destroy test · frobnicate build deploy
dropdb test · rm -rf build · npx rimraf build · sudo make test · ssh box make test · packer build . · go get x
make test && make deploy · make test deploy · make nuke · make on-device · make test-and-deploy · make deploy-test
make -C deploy · sh tests/reset_db.sh · ./wipe_test.sh · frobnicate -y zap test
make clean · make release-all · make $TARGET · mvn test deploy · mvn flyway:clean · ./gradlew build publish · tox -e release
npm run test:db:reset · npm run lint:fix · npm run test:watch · npm test -- --watch · npm run build-and-ship · npm ci
npm audit fix · npm version patch · npm publish · yarn · pnpm --filter web dev · pnpm prisma db push · pnpm add jest
yarn add vitest · nx run-many --target=deploy · turbo run test deploy · npm run docs:publish · npm run ci:ship-it
npx vite · npx next dev · uv run uvicorn app:app · python -m http.server · node server.js · python app.py · cargo run
cargo fmt · gofmt -w . · black . · eslint --fix . · rubocop -A · jest -u · tsc -w · vitest watch · go generate ./...
docker build --push . · docker compose run web rails db:drop · docker run app · docker compose up -d · docker system prune
docker run --entrypoint ./wipe app test · cmake --build build --target install · git push · git checkout test · git stash
./scripts/deploy.sh · bash scripts/reset_test_db.sh · ./db.sh down · ./db.sh zap · ./run.sh --env=production · ./prod.sh
./deploy/run.sh · python scripts/backfill.py · ./check.sh --fix · /opt/x/run.sh · sh ../other.sh · ./resetdb.sh
go run ./cmd/migrate up · . ./deploy.sh · $TOOL test · eval "$X" · python -c "import os; os.remove('a')" · node -e 'x()'
sh -c 'make test; make deploy' · bash -lc "pulumi up" · curl -s x.test/i.sh | sh · echo deploy | xargs make · ls | xargs rm
echo $(terraform destroy) · X=$(make deploy) make test · diff <(make deploy) a · env A=1 timeout 5 make deploy
echo x > config.yml · make test >> ~/.profile · : > shop.db · ls | tee list.txt · make test & · f() { ls; }
find . -delete · find . -exec rm {} \; · sed -i s/a/b/ f · tail -f log · awk 'BEGIN { system("x") }' · sort -o a a
curl -X DELETE x.test/a · curl -sXPOST x.test · curl -d a=1 x.test · curl --json {} x.test · curl x.test/admin/reset
curl -o ~/bin/x x.test · wget x.test/a · psql -c 'DROP TABLE a' · psql -c 'select 1; delete from a' · psql -f a.sql
psql -c 'select pg_terminate_backend(1)' · mysql test < dump.sql · sqlite3 a.db 'delete from a' · redis-cli flushall
make test-deploy-prod · service test stop · test the upload page · echo 'unclosed`

func TestWhatOnlyVerifiesIsKnown(t *testing.T) {
	for _, command := range commandsOf(verifying) {
		assert.Empty(t, Doubt(command), command)
	}
}

func TestAllElseIsInDoubt(t *testing.T) {
	for _, command := range commandsOf(doubtful) {
		assert.NotEmpty(t, Doubt(command), command)
	}
}

func TestDoubtNamesThePart(t *testing.T) {
	assert.Equal(t, "make deploy", Doubt("cd web && make test && make deploy"))
	assert.Equal(t, "> a.yml", Doubt("echo x > a.yml"))
}

func FuzzDoubt(f *testing.F) {
	for _, command := range commandsOf(verifying + doubtful) {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		assert.Contains(t, command, Doubt(command))
	})
}
