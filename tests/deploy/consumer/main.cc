int CycleALight(const char* address);

int main(int argc, char** argv) { return argc == 2 ? CycleALight(argv[1]) : 2; }
